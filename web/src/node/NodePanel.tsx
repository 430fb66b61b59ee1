import { Tabs } from "@mantine/core";
import { IconArrowsDiagonal, IconArrowsDiagonalMinimize2 } from "@tabler/icons-react";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { FallbackTag } from "../agent/Fallback";
import { visitsQuery } from "../api/runQueries";
import type { GraphNode, Run } from "../api/types";
import { kindLooks } from "../graph/kinds";
import { PlanTab } from "../plans/PlanTab";
import { useRunUrl } from "../run/useRunUrl";
import { IconButton } from "../ui/IconButton";
import { Loaded } from "../ui/Loaded";
import { SidePanel } from "../ui/SidePanel";
import { statusLooks } from "../ui/status";
import { Tag } from "../ui/Tag";
import { usePhone } from "../ui/usePhone";
import { AttemptTab } from "./AttemptTab";
import classes from "./NodePanel.module.css";
import { Overview } from "./Overview";
import { lookOf } from "./standing";

const overview = { overview: "Overview" };
const tabsByKind: Partial<Record<GraphNode["kind"], Record<string, string>>> = {
  run: { ...overview, log: "Log", values: "Inputs and outputs", changes: "Changes" },
  check: { ...overview, log: "Log", values: "Inputs and outputs", changes: "Changes" },
  agent: { ...overview, transcript: "Transcript", log: "Log", values: "Inputs and outputs", changes: "Changes" },
  capability: { ...overview, log: "Log", values: "Inputs and outputs", changes: "Changes" },
  plan: { plan: "Plan", ...overview, values: "Inputs and outputs" },
  pull_request: { ...overview, log: "Log", values: "Inputs and outputs" },
  merge: { ...overview, log: "Log", values: "Inputs and outputs" },
  group: { ...overview, values: "Inputs and outputs", changes: "Changes" },
  workflow: { ...overview, values: "Inputs and outputs", changes: "Changes" },
};

export function NodePanel({ run, node, at }: { run: Run; node: GraphNode; at?: number }) {
  const { panel, change, openNode } = useRunUrl();
  const visits = useQuery({ ...visitsQuery(run.id, node.id, at), placeholderData: keepPreviousData });
  const [wide, setWide] = useState(false);
  const phone = usePhone();
  const state = run.nodes[node.id];
  const status = state?.status ?? "pending";
  const { label, icon, tone } = state ? lookOf(state) : statusLooks.pending;
  const tabs = tabsByKind[node.kind] ?? overview;
  // Of a step that runs or has failed, what it says is what one came for. The choice holds when the status moves on.
  // Of a check with a report, the overview says more than the log.
  const hasFindings = state?.evidence === "no_tests" || (status === "failed" && state?.failed_tests !== undefined);
  const telling = (status === "running" || status === "failed") && !state?.hold && !hasFindings;
  const [first] = useState(
    ["plan", ...(telling ? ["transcript", "log"] : [])].find((name) => name in tabs) ?? "overview",
  );
  const tab = panel && Object.hasOwn(tabs, panel) ? panel : first;
  const kind = kindLooks[node.kind];

  return (
    <SidePanel
      label={`Node ${node.id}`}
      size={wide ? "wide" : "normal"}
      onClose={() => openNode(undefined)}
      heading={
        <>
          <h2 className="truncate">{node.id}</h2>
          <Tag icon={icon} tone={tone}>
            {label}
          </Tag>
          <Tag icon={kind.icon}>{kind.label}</Tag>
          {node.fallback && <FallbackTag />}
        </>
      }
      actions={
        !phone && (
          <IconButton
            icon={wide ? IconArrowsDiagonalMinimize2 : IconArrowsDiagonal}
            label={wide ? "Narrow the panel" : "Widen the panel"}
            onClick={() => setWide(!wide)}
          />
        )
      }
    >
      <Tabs value={tab} onChange={(next) => change({ panel: next ?? undefined })} className={classes.tabs}>
        <Tabs.List>
          {Object.entries(tabs).map(([value, label]) => (
            <Tabs.Tab key={value} value={value}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <Tabs.Panel value={tab} className={classes.tab}>
          <Loaded query={visits}>
            {(visits) =>
              tab === "overview" ? (
                <Overview run={run} node={node} visits={visits} />
              ) : tab === "plan" ? (
                <PlanTab run={run.id} node={node.id} />
              ) : (
                <AttemptTab run={run} node={node.id} visits={visits} tab={tab} />
              )
            }
          </Loaded>
        </Tabs.Panel>
      </Tabs>
    </SidePanel>
  );
}
