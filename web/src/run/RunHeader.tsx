import { Button } from "@mantine/core";
import {
  IconAdjustments,
  IconCalendar,
  IconCoin,
  IconCornerLeftUp,
  IconGitCommit,
  IconLock,
  IconNote,
  IconPlayerTrackPrev,
  IconRocket,
  IconServer,
  IconStopwatch,
} from "@tabler/icons-react";
import { Link } from "react-router";
import type { Run } from "../api/types";
import { environmentPath, requestPath, runPath, workflowPath } from "../app/paths";
import { describeRedeploy } from "../environments/words";
import { actorLook, isInline, isTriggered, noteOf, originOf } from "../runs/origin";
import { UncommittedTag } from "../runs/UncommittedTag";
import { capitalize, shortHash } from "../ui/format";
import { Meta, MetaItem } from "../ui/Meta";
import { StatusIcon } from "../ui/StatusIcon";
import { statusLooks } from "../ui/status";
import { Tag } from "../ui/Tag";
import { Ago, Elapsed } from "../ui/time";
import { Headline, WorkspaceHeader } from "../ui/Workspace";
import { isOverspent } from "../usage/Budgets";
import { describeUsage } from "../usage/words";
import { IgnoredEditNotice } from "./IgnoredEdit";
import { RunActions } from "./RunActions";

interface Props {
  /** The run as shown, which in a replay is not the latest. */
  run: Run;
  latest: Run;
  /** Set while something else covers the run's open requests. */
  onReview?: () => void;
}

export function RunHeader({ run, latest, onReview }: Props) {
  const trail = [{ label: "Runs", to: "/runs" }];
  const project = isInline(run) ? undefined : run.project_name;
  if (project) trail.push({ label: `${project} / ${run.workflow}`, to: workflowPath(project, run.workflow) });
  const actor = actorLook(run.actor);
  const overspent = run.budgets?.find(isOverspent);
  return (
    <WorkspaceHeader
      trail={trail}
      title={project ? run.id : `${run.workflow} ${run.id}`}
      actions={
        <>
          {onReview && (
            <Button variant="filled" onClick={onReview}>
              Review the request
            </Button>
          )}
          <RunActions run={latest} />
        </>
      }
    >
      <Headline icon={<StatusIcon status={run.status} size={20} />}>{run.summary}</Headline>
      <Meta>
        {run !== latest && <Tag tone="active">Replay</Tag>}
        <Tag tone={statusLooks[run.status].tone}>{statusLooks[run.status].label}</Tag>
        <UncommittedTag run={run} />
        <MetaItem icon={actor.icon} label="Started by">
          {(isTriggered(run) && noteOf(run)) || actor.label}
        </MetaItem>
        <MetaItem icon={IconCalendar} label="Started">
          <Ago time={run.started_at} />
        </MetaItem>
        <MetaItem icon={IconStopwatch} label="Duration">
          <Elapsed from={run.started_at} to={run.ended_at} />
        </MetaItem>
        <MetaItem icon={IconAdjustments} label="Mode">
          {capitalize(run.mode)}
        </MetaItem>
        {run.commit && (
          <MetaItem icon={IconGitCommit} label="Commit">
            {run.tag ?? run.branch} <code>{shortHash(run.commit)}</code>
          </MetaItem>
        )}
        {run.machine && (
          <MetaItem icon={IconServer} label="Machine">
            {run.machine}
          </MetaItem>
        )}
        {run.summary.startsWith("Waiting for a worker") && (
          <MetaItem icon={IconServer} label="Workers">
            <Link className="link" to="/settings/workers">
              See the workers
            </Link>
          </MetaItem>
        )}
        {run.lock_holder && (
          <MetaItem icon={IconLock} label="Lock">
            <Link className="link" to={requestPath(run.lock_holder.request)}>
              See the request that holds {run.lock_holder.lock}
            </Link>
          </MetaItem>
        )}
        {run.usage.calls > 0 && (
          <MetaItem icon={IconCoin} label="Spent">
            {describeUsage(run.usage)}
          </MetaItem>
        )}
        {overspent && <Tag tone="bad">Over budget: {overspent.text}</Tag>}
        {run.redeploy && (
          <MetaItem icon={IconRocket} label="Deployment">
            {project ? (
              <Link className="link" to={environmentPath(project, run.redeploy.environment)}>
                {describeRedeploy(run.redeploy)}
              </Link>
            ) : (
              describeRedeploy(run.redeploy)
            )}
          </MetaItem>
        )}
        {run.from && (
          <MetaItem icon={IconPlayerTrackPrev} label="Origin">
            <Link className="link" to={runPath(run.from.run, { node: run.from.node })}>
              {run.redeploy
                ? `Release from run ${run.from.run}`
                : `Rewound from ${run.from.when} ${run.from.node} in ${run.from.run}`}
            </Link>
          </MetaItem>
        )}
        {run.parent && (
          <MetaItem icon={IconCornerLeftUp} label="Caller">
            <Link className="link" to={runPath(run.parent.run, { node: run.parent.node })}>
              {originOf(run)}
            </Link>
          </MetaItem>
        )}
        {run.meta && !isTriggered(run) && !run.redeploy && (
          <MetaItem icon={IconNote} label="Note">
            {run.meta}
          </MetaItem>
        )}
      </Meta>
      <IgnoredEditNotice run={run} />
    </WorkspaceHeader>
  );
}
