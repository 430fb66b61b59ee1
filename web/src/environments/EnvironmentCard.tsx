import { IconClock, IconExternalLink, IconGitCompare, IconHandStop, IconUserCheck } from "@tabler/icons-react";
import { Link } from "react-router";
import { environmentPath, runPath } from "../app/paths";
import { Tag } from "../ui/Tag";
import { Ago } from "../ui/time";
import { Actions } from "./Actions";
import classes from "./Environments.module.css";
import { Notices } from "./Notices";
import { environmentBefore } from "./order";
import { ReleaseCommit } from "./ReleaseCommit";
import type { Current, Environment } from "./types";
import { useDiff } from "./useDiff";
import { arrivals, describeApproval, describeDistance, environmentLooks } from "./words";

interface Props {
  environment: Environment;
  /** The environments of its project. */
  all: Environment[];
}

/** One environment at a glance. */
export function EnvironmentCard({ environment, all }: Props) {
  const { project, name, current, status } = environment;
  return (
    <article className={classes.card} aria-label={name} data-status={status}>
      <div className={classes.heading}>
        <h3 className="truncate">
          <Link className="quiet-link" to={environmentPath(project, name)}>
            {name}
          </Link>
        </h3>
        <SiteLink environment={environment} />
        <StatusTags environment={environment} />
      </div>
      {current ? (
        <>
          <p className={classes.release}>
            {status === "uncertain" && <span className="muted">Last good release</span>}
            <b>{current.release}</b>
            <ReleaseCommit of={current} />
          </p>
          <ul className={classes.lines}>
            <Arrival current={current} />
            <Distance environment={environment} all={all} />
          </ul>
        </>
      ) : (
        <p className="muted">No release has succeeded here yet.</p>
      )}
      <Notices environment={environment} />
      <div className={classes.footer}>
        <Actions environment={environment} all={all} />
        <Link className="link" to={environmentPath(project, name)} aria-label={`History of ${name}`}>
          History
        </Link>
      </div>
    </article>
  );
}

export function StatusTags({ environment: { status, hold, removed } }: { environment: Environment }) {
  const { label, ...look } = environmentLooks[status];
  return (
    <span className={classes.tags}>
      {removed && <Tag>Removed</Tag>}
      {hold && (
        <Tag tone="warn" icon={IconHandStop}>
          Held
        </Tag>
      )}
      <Tag {...look}>{label}</Tag>
    </span>
  );
}

export function SiteLink({ environment: { name, url } }: { environment: Environment }) {
  if (!url || !/^https?:\/\//i.test(url)) return null;
  return (
    <a className={classes.site} href={url} target="_blank" rel="noreferrer" title={url} aria-label={`Open ${name}`}>
      <IconExternalLink size={14} />
    </a>
  );
}

function Arrival({ current }: { current: Current }) {
  return (
    <>
      <li>
        <IconClock size={14} />
        <span>
          {arrivals[current.kind]} <Ago time={current.since} />, in{" "}
          <Link className="link" to={runPath(current.run)}>
            run {current.run}
          </Link>
        </span>
      </li>
      <li>
        <IconUserCheck size={14} />
        <span>{describeApproval(current.approved_by)}</span>
      </li>
    </>
  );
}

function Distance({ environment, all }: Props) {
  const { data: diff } = useDiff(environment, environmentBefore(environment, all));
  if (!diff) return null;
  return (
    <li>
      <IconGitCompare size={14} />
      <Link className="link" to={environmentPath(environment.project, environment.name, "commits")}>
        {describeDistance(diff.environment, diff.other, diff.same_release)}
      </Link>
    </li>
  );
}
