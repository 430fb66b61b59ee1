import { Group } from "@mantine/core";
import { IconAlertTriangleFilled, IconPlayerPauseFilled } from "@tabler/icons-react";
import type { Schedule, Trigger } from "../api/types";
import { formatMoment } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { type Column, RowLink, Subline } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Until } from "../ui/time";
import { useUrlState } from "../ui/useUrlState";
import { triggerKinds } from "./kinds";
import { triggerPath } from "./links";
import { PastStrip } from "./Past";
import classes from "./Triggers.module.css";
import { useScheduleActions } from "./useScheduleActions";
import { describeParams, describeTrigger, isFailing } from "./words";

function Name({ row }: { row: Schedule | Trigger }) {
  const [filters] = useUrlState();
  return (
    <>
      <RowLink to={triggerPath(row, filters)}>{row.workflow}</RowLink> <span className="muted">{row.project}</span>{" "}
      {row.stale && <Tag tone="warn">Last good version</Tag>} {isFailing(row.past) && <Tag tone="bad">Failing</Tag>}
    </>
  );
}

function Next({ schedule: { next, paused_by } }: { schedule: Schedule }) {
  if (paused_by) {
    return (
      <>
        <Tag tone="warn" icon={IconPlayerPauseFilled}>
          Paused
        </Tag>
        <Subline>by {paused_by}</Subline>
      </>
    );
  }
  return (
    next[0] && (
      <>
        <Until time={next[0]} />
        <Subline>{formatMoment(next[0])}</Subline>
      </>
    )
  );
}

function Actions({ schedule }: { schedule: Schedule }) {
  return (
    <Group gap={2} justify="flex-end" wrap="nowrap">
      {useScheduleActions(schedule).map(({ key, label, icon, act }) => (
        <IconButton key={key} icon={icon} label={`${label}: ${schedule.workflow}`} onClick={act} />
      ))}
    </Group>
  );
}

export const scheduleColumns: Column<Schedule>[] = [
  {
    title: "Schedule",
    cell: (schedule) => (
      <>
        <Name row={schedule} />
        <div className={classes.words}>{schedule.words}</div>
        <Subline>{describeParams(schedule)}</Subline>
      </>
    ),
  },
  {
    title: "Cron",
    width: 180,
    secondary: true,
    cell: ({ cron, timezone, overlap }) => (
      <>
        <code>{cron}</code>
        <Subline>{timezone}</Subline>
        {overlap !== "skip" && <Subline>overlap: {overlap}</Subline>}
      </>
    ),
  },
  { title: "Past ticks", width: 180, secondary: true, cell: ({ past }) => <PastStrip past={past} /> },
  { title: "Next", width: 164, cell: (schedule) => <Next schedule={schedule} /> },
  { title: "Actions", width: 88, end: true, secondary: true, cell: (schedule) => <Actions schedule={schedule} /> },
];

function Kind({ trigger: { kind } }: { trigger: Trigger }) {
  return <Tag icon={triggerKinds[kind].icon}>{triggerKinds[kind].label}</Tag>;
}

export const eventColumns: Column<Trigger>[] = [
  {
    title: "Trigger",
    cell: (trigger) => (
      <>
        <Name row={trigger} />{" "}
        {trigger.problem && (
          <Tag tone="bad" icon={IconAlertTriangleFilled}>
            Not set up
          </Tag>
        )}
        <Subline>
          {describeTrigger(trigger)}
          {trigger.if && `, if ${trigger.if}`}
        </Subline>
      </>
    ),
  },
  { title: "Kind", width: 130, secondary: true, cell: (trigger) => <Kind trigger={trigger} /> },
  { title: "Past", width: 170, cell: ({ past }) => <PastStrip past={past} /> },
];
