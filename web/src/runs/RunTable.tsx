import { Button, Group } from "@mantine/core";
import { IconPlayerPlay } from "@tabler/icons-react";
import { Link } from "react-router";
import { forPages } from "../api/advice";
import type { RunSummary } from "../api/types";
import { runPath } from "../app/paths";
import { describeRedeploy } from "../environments/words";
import { Empty } from "../ui/Empty";
import { StatusIcon } from "../ui/StatusIcon";
import { statusLooks } from "../ui/status";
import { Card, type Column, RowLink, Subline, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Ago, Elapsed } from "../ui/time";
import { actorLook, isTriggered, noteOf, originOf } from "./origin";
import { UncommittedTag } from "./UncommittedTag";

function StartedBy({ run }: { run: RunSummary }) {
  const { label, icon } = actorLook(run.actor);
  return isTriggered(run) ? <Tag icon={icon}>{label}</Tag> : label;
}

const columns: Column<RunSummary>[] = [
  {
    title: "Run",
    cell: (run) => (
      <Group gap={10} wrap="nowrap">
        <StatusIcon status={run.status} size={18} />
        <div className="truncate">
          <RowLink to={runPath(run.id)}>
            {run.workflow} <code className="muted">{run.id}</code> <UncommittedTag run={run} />
          </RowLink>
          <Subline>
            {[
              statusLooks[run.status].label,
              originOf(run),
              run.from && !run.redeploy && `Rewound from ${run.from.run}`,
              run.redeploy ? describeRedeploy(run.redeploy) : noteOf(run),
              run.reason && forPages(run.reason),
            ]
              .filter(Boolean)
              .join(" · ")}
          </Subline>
        </div>
      </Group>
    ),
  },
  { title: "Project", width: 140, secondary: true, cell: (run) => run.project_name ?? run.project.split("/").at(-1) },
  { title: "Started by", width: 140, secondary: true, cell: (run) => <StartedBy run={run} /> },
  {
    title: "Duration",
    width: 96,
    secondary: true,
    end: true,
    cell: (run) => <Elapsed from={run.started_at} to={run.ended_at} />,
  },
  { title: "Started", width: 116, end: true, cell: (run) => <Ago time={run.started_at} /> },
];

export function RunTable({ runs }: { runs: RunSummary[] }) {
  return <Table label="Runs" columns={columns} rows={runs} rowKey={(run) => run.id} />;
}

export function NoRuns() {
  return (
    <Card>
      <Empty
        icon={IconPlayerPlay}
        title="No runs yet"
        action={
          <Button component={Link} to="/workflows">
            Choose a workflow
          </Button>
        }
      >
        Runs appear here as they start, whether from this app or from the command line.
      </Empty>
    </Card>
  );
}
