import { Tabs } from "@mantine/core";
import { useState } from "react";
import { useNavigate, useParams } from "react-router";
import { schedulesQuery, triggersQuery } from "../api/triggerQueries";
import type { Schedule, Trigger } from "../api/types";
import { NotFoundPage } from "../app/NotFoundPage";
import { address } from "../app/paths";
import { useAcrossProjects } from "../projects/useAcrossProjects";
import { Page } from "../ui/Page";
import { Primer } from "../ui/Primer";
import { useUrlState } from "../ui/useUrlState";
import { eventColumns, scheduleColumns } from "./columns";
import { EventPanel } from "./EventPanel";
import { triggerKinds } from "./kinds";
import { SchedulePanel } from "./SchedulePanel";
import { TriggerList } from "./TriggerList";
import classes from "./Triggers.module.css";
import { describeParams, describeTrigger, isFailing } from "./words";

const SCHEDULE_EXAMPLE = `on:
  schedule:
    - cron: "0 9 * * 1-5"
      timezone: Europe/Paris`;

const EVENTS_EXAMPLE = `on:
  push:
    branches: [main]
    paths: ["src/**"]
  webhook:
    secret: RELEASE_HOOK
    if: event == "release"`;

const failing = { label: "Failing", holds: ({ past }: Schedule | Trigger) => isFailing(past) };

// A delivery that starts no run is not announced.
const watchedTriggers = (project: string) => ({ ...triggersQuery(project), refetchInterval: 5000 });

export function TriggersPage() {
  const { tab = "schedules" } = useParams();
  const navigate = useNavigate();
  const [{ project }] = useUrlState();
  const [side, setSide] = useState<Element | null>(null);
  if (tab !== "schedules" && tab !== "events") return <NotFoundPage />;
  const List = tab === "events" ? Events : Schedules;
  return (
    <div className={classes.split}>
      <Page title="Triggers" description="What starts workflows without anyone typing. Times are in your time zone.">
        <Tabs
          value={tab}
          onChange={(next) => navigate(address(["triggers", next === "events" ? next : ""], { project }))}
          mt={-12}
        >
          <Tabs.List px={0} mb={16}>
            <Tabs.Tab value="schedules">Schedules</Tabs.Tab>
            <Tabs.Tab value="events">Pushes and webhooks</Tabs.Tab>
          </Tabs.List>
          <Tabs.Panel value={tab}>
            <List project={project} side={side} />
          </Tabs.Panel>
        </Tabs>
      </Page>
      <div ref={setSide} className={classes.side} />
    </div>
  );
}

interface ListProps {
  project?: string;
  side: Element | null;
}

function Schedules({ project, side }: ListProps) {
  return (
    <TriggerList
      label="Schedules"
      side={side}
      noun="schedule"
      query={useAcrossProjects(schedulesQuery, project)}
      columns={scheduleColumns}
      searchLabel="Search by workflow, time or params"
      textOf={(row) => [row.id, row.words, row.cron, row.timezone, describeParams(row)]}
      states={{
        active: { label: "Active", holds: ({ paused_by }) => !paused_by },
        paused: { label: "Paused", holds: ({ paused_by }) => Boolean(paused_by) },
        failing,
      }}
      panel={SchedulePanel}
      empty={
        <Primer icon={triggerKinds.schedule.icon} title="No schedules yet" yaml={SCHEDULE_EXAMPLE}>
          A schedule is part of its workflow. Add one in the editor, or commit these lines to the tracked branch.
        </Primer>
      }
    />
  );
}

function Events({ project, side }: ListProps) {
  return (
    <TriggerList
      label="Pushes and webhooks"
      side={side}
      noun="trigger"
      query={useAcrossProjects(watchedTriggers, project)}
      columns={eventColumns}
      searchLabel="Search by workflow, branch or path"
      textOf={(row) => [row.kind, describeTrigger(row), row.secret, row.if]}
      states={{ failing, unready: { label: "Not set up", holds: ({ problem }) => Boolean(problem) } }}
      panel={EventPanel}
      empty={
        <Primer icon={triggerKinds.webhook.icon} title="No pushes or webhooks yet" yaml={EVENTS_EXAMPLE}>
          A workflow can start on a push, on a signed delivery, or on both. Switch them on in the editor, or commit
          these lines.
        </Primer>
      }
    />
  );
}
