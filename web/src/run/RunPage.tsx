import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { useLocation, useNavigate, useParams } from "react-router";
import { ActivityFeed } from "../activity/ActivityFeed";
import { graphQuery, runQuery } from "../api/runQueries";
import type { Run } from "../api/types";
import { NotFoundPage } from "../app/NotFoundPage";
import { runPath } from "../app/paths";
import { GraphCanvas } from "../graph/GraphCanvas";
import { useRunEvents } from "../live/useRunEvents";
import { NodePanel } from "../node/NodePanel";
import { ReportTab } from "../report/ReportTab";
import { RunRequests, useShownRequest } from "../requests/RunRequests";
import { TestsTab } from "../tests/TestsTab";
import { Loaded } from "../ui/Loaded";
import { Redirect } from "../ui/Redirect";
import { SidePanel } from "../ui/SidePanel";
import { statusLooks } from "../ui/status";
import { ReplayTime } from "../ui/time";
import { usePhone } from "../ui/usePhone";
import { useTitle } from "../ui/useTitle";
import { Scroller, Workspace } from "../ui/Workspace";
import { ActivityTab } from "./ActivityTab";
import { ChangesTab } from "./ChangesTab";
import { DetailsTab } from "./DetailsTab";
import { ReplayBar } from "./ReplayBar";
import { RunHeader } from "./RunHeader";
import { ServicesTab } from "./ServicesTab";
import { Timeline } from "./Timeline";
import { useRunUrl } from "./useRunUrl";

const tabs = {
  graph: "Graph",
  timeline: "Timeline",
  activity: "Activity",
  changes: "Changes",
  tests: "Tests",
  services: "Services",
  report: "Report",
  details: "Details",
};

const { services: _, ...tabsWithoutServices } = tabs;

/** The other tabs are about the whole run, so their header is too. */
const replayTabs = ["graph", "activity", "details"];

export function RunPage() {
  const { run: id = "", tab = "graph" } = useParams();
  const { search } = useLocation();
  const query = useQuery(runQuery(id));
  if (!Object.hasOwn(tabs, tab)) return <NotFoundPage />;
  return (
    <Loaded query={query}>
      {/* An address may hold a shortened id. */}
      {(run) =>
        run.id === id ? (
          <RunView key={id} latest={run} tab={tab} />
        ) : (
          <Redirect to={runPath(run.id, {}, tab) + search} />
        )
      }
    </Loaded>
  );
}

/** The node where things stand: one that needs attention, else one at work, else the last to have ended. */
function subjectOf({ order, nodes, requests, id }: Run): string | undefined {
  const first = (status: string) => order.find((node) => nodes[node]?.status === status);
  const asking = requests.find((request) => request.run === id)?.node;
  return (
    asking ??
    first("running") ??
    first("waiting") ??
    first("failed") ??
    order.findLast((node) => nodes[node]?.status === "succeeded")
  );
}

function RunView({ latest, tab }: { latest: Run; tab: string }) {
  const navigate = useNavigate();
  const phone = usePhone();
  const { node: opened, at: wantedAt, openNode } = useRunUrl();
  const graph = useQuery(graphQuery(latest.id));
  const allEvents = useRunEvents(latest.id);

  const at = wantedAt && wantedAt < latest.seq && replayTabs.includes(tab) ? wantedAt : undefined;
  const past = useQuery({ ...runQuery(latest.id, at), placeholderData: keepPreviousData }).data;
  const run = (at && past) || latest;
  const events = useMemo(() => (at ? allEvents.slice(0, at) : allEvents), [allEvents, at]);
  const node = graph.data?.nodes.find(({ id }) => id === opened);
  const asking = !at && latest.requests.length > 0;
  useTitle(`${statusLooks[latest.status].label} · ${latest.workflow}`);

  const shown = useShownRequest(latest);
  const requests = !at && shown.id && <RunRequests run={latest} shown={shown} />;
  function side() {
    if (node) return <NodePanel key={node.id} run={run} node={node} at={at} />;
    if (phone) return null;
    if (requests) {
      return (
        <SidePanel key="requests" label="Requests">
          <Scroller>{requests}</Scroller>
        </SidePanel>
      );
    }
    return (
      tab === "graph" && (
        <SidePanel key="activity" label="Activity" size="narrow" heading={<h2>Activity</h2>}>
          <ActivityFeed events={events} onOpen={openNode} />
        </SidePanel>
      )
    );
  }

  return (
    <ReplayTime value={at ? run.updated_at : undefined}>
      <Workspace
        header={
          <>
            <RunHeader run={run} latest={latest} onReview={asking && node ? () => openNode(undefined) : undefined} />
            {phone && requests}
          </>
        }
        tabs={latest.services || tab === "services" ? tabs : tabsWithoutServices}
        tab={tab}
        onTab={(next) => navigate(runPath(run.id, {}, next === "graph" ? "" : next) + location.search)}
        side={side()}
        footer={
          (at || (latest.ended_at && (tab === "graph" || tab === "activity"))) && (
            <ReplayBar events={allEvents} last={latest.seq} at={at} />
          )
        }
      >
        {tab === "graph" && (
          <Loaded query={graph}>
            {(graph) => (
              <GraphCanvas graph={graph} progress={run} subject={subjectOf(run)} opened={node?.id} onOpen={openNode} />
            )}
          </Loaded>
        )}
        {tab === "timeline" && <Timeline run={latest} opened={node?.id} onOpen={openNode} />}
        {tab === "activity" && <ActivityTab events={events} />}
        {tab === "changes" && <ChangesTab run={latest} />}
        {tab === "tests" && <TestsTab run={latest} />}
        {tab === "services" && <ServicesTab run={latest} />}
        {tab === "report" && <ReportTab run={latest.id} ended={latest.ended_at !== undefined} />}
        {tab === "details" && <DetailsTab run={run} at={at} />}
      </Workspace>
    </ReplayTime>
  );
}
