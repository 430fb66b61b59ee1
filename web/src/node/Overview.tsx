import { AgentSummary } from "../agent/AgentSummary";
import { forPages } from "../api/advice";
import type { GraphNode, Run, Visit } from "../api/types";
import { Finding } from "../checks/Finding";
import { NodeDeployment } from "../environments/NodeDeployment";
import { NodeDefinition } from "../graph/NodeDefinition";
import { FailedTests } from "../tests/FailedTests";
import { Folded } from "../ui/Folded";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Section, Sections } from "../ui/Page";
import { statusLooks } from "../ui/status";
import { StatusTag } from "../ui/Tag";
import { Scroller } from "../ui/Workspace";
import { AttemptList } from "./AttemptList";
import { Given } from "./Given";
import { Remarks } from "./Remarks";
import { Reuse } from "./Reuse";
import { WhyList } from "./WhyList";

function titleOf({ number, status }: Visit, visits: Visit[]): string {
  if (number === 0) return status === "pending" ? "Why it has not started" : "Why it did not run";
  if (visits.length > 1) return `Visit ${number}`;
  return status === "waiting" ? "Why it waits" : "What happened, and why";
}

/** Every visit to a node, newest first, with its reasons and attempts. */
export function Overview({ run, node, visits }: { run: Run; node: GraphNode; visits: Visit[] }) {
  const state = run.nodes[node.id];
  return (
    <Scroller>
      <Sections>
        {state && (
          <>
            <Remarks node={node} state={state} />
            <NodeDeployment state={state} project={run.project_name} />
            <Given state={state} />
            <Finding state={state} visits={visits} tree={run.tree} />
            {state.status === "failed" && <FailedTests run={run.id} tests={state.failed_tests} />}
            <AgentSummary state={state} />
          </>
        )}
        <Folded items={[...visits.entries()].reverse()} noun="visit" first={10}>
          {(shown) =>
            shown.map(([index, visit]) => (
              <Section
                key={index}
                title={titleOf(visit, visits)}
                aside={visits.length > 1 && <StatusTag status={visit.status} />}
              >
                {visit.message && <Notice>{visit.message}</Notice>}
                {visit.reason && visit.number > 0 && (
                  <Notice tone={statusLooks[visit.status].tone}>{capitalize(forPages(visit.reason))}</Notice>
                )}
                {visit.attempts.length === 1 && <Reuse {...visit.attempts[0]} />}
                <WhyList reasons={visit.why} />
                {visit.attempts.length > 0 && (
                  <AttemptList attempts={visit.attempts} panel={node.kind === "agent" ? "transcript" : "log"} />
                )}
              </Section>
            ))
          }
        </Folded>
        <Section title="Definition" aside={<span className="muted">line {node.line}</span>}>
          <NodeDefinition node={node} />
        </Section>
      </Sections>
    </Scroller>
  );
}
