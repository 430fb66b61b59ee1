import { Button } from "@mantine/core";
import { IconChevronRight, IconRocket } from "@tabler/icons-react";
import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { forPages } from "../api/advice";
import { runPath } from "../app/paths";
import { Digests } from "../receipts/Digests";
import { actorInWords } from "../runs/origin";
import { useCan } from "../session/useSession";
import { Empty } from "../ui/Empty";
import { Fact, Facts } from "../ui/Facts";
import { capitalize, formatDate } from "../ui/format";
import { Paged } from "../ui/Paged";
import { LookIcon } from "../ui/StatusIcon";
import { Card } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Ago, Elapsed } from "../ui/time";
import classes from "./History.module.css";
import { historyQuery } from "./queries";
import { canReturnTo, RollbackDialog } from "./RollbackDialog";
import type { Deployment, Environment } from "./types";
import { deploymentLooks, describeApproval } from "./words";

/** An environment's deployments, newest first. */
export function History({ environment }: { environment: Environment }) {
  const [returningTo, setReturningTo] = useState<Deployment>();
  const isOperator = useCan("operator", environment.project);
  const empty = (
    <Empty icon={IconRocket} title="No deployments yet">
      A node with <code>environment: {environment.name}</code> deploys here.
    </Empty>
  );
  return (
    <Card>
      <Paged query={useInfiniteQuery(historyQuery(environment))} empty={empty}>
        {(deployments) => (
          <ol className={classes.history} aria-label="Deployments">
            {deployments.map((deployment) => (
              <li key={deployment.id}>
                <details>
                  <Summary deployment={deployment} environment={environment} />
                  <div className={classes.details}>
                    <Details deployment={deployment} />
                    {isOperator && canReturnTo(deployment, environment) && (
                      <Button onClick={() => setReturningTo(deployment)}>Roll back to {deployment.release}</Button>
                    )}
                  </div>
                </details>
              </li>
            ))}
          </ol>
        )}
      </Paged>
      {returningTo && (
        <RollbackDialog environment={environment} to={returningTo} onClose={() => setReturningTo(undefined)} />
      )}
    </Card>
  );
}

function Summary({ deployment, environment }: { deployment: Deployment; environment: Environment }) {
  const isCurrent = deployment.id === environment.current?.deployment;
  const { release, kind, status, reason, approved_by, uncertain, started_at, ended_at, requested_at } = deployment;
  const look = deploymentLooks[status];
  const words = [look.label, started_at && describeApproval(approved_by), reason && capitalize(forPages(reason))];
  return (
    <summary>
      <LookIcon look={look} size={18} />
      <span className={classes.about}>
        <span className={classes.title}>
          <b className="truncate">{release}</b>
          {kind !== "release" && <Tag>{capitalize(kind)}</Tag>}
          {isCurrent && <Tag tone="good">{environment.status === "uncertain" ? "Last good" : "Current"}</Tag>}
          {uncertain && <Tag tone="bad">Left it uncertain</Tag>}
        </span>
        <span className="muted truncate">{words.filter(Boolean).join(" · ")}</span>
      </span>
      <Ago time={ended_at ?? started_at ?? requested_at} />
      <IconChevronRight size={14} className={classes.chevron} />
    </summary>
  );
}

function Details({ deployment }: { deployment: Deployment }) {
  const { run, workflow, reason, commit, artifacts, replaces, started_by, started_at, ended_at } = deployment;
  return (
    <Facts>
      <Fact name="Run">
        <Link className="link" to={runPath(run)}>
          {workflow} {run}
        </Link>
        , started by {actorInWords(started_by)}
      </Fact>
      <Fact name="Reason">{reason && capitalize(forPages(reason))}</Fact>
      <Fact name="Approved by">{deployment.approved_by.join(", ")}</Fact>
      <Fact name="Started">{started_at && formatDate(started_at)}</Fact>
      <Fact name="Duration">{started_at && <Elapsed from={started_at} to={ended_at} />}</Fact>
      <Fact name="Release before">{replaces}</Fact>
      <Fact name="Commit">
        <code>{commit}</code>
      </Fact>
      <Fact name="Artifacts">{artifacts.length > 0 ? <Digests files={artifacts} /> : "None"}</Fact>
    </Facts>
  );
}
