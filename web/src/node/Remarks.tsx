import { Link } from "react-router";
import type { GraphNode, NodeState } from "../api/types";
import { runPath } from "../app/paths";
import { Fact, Facts } from "../ui/Facts";
import { formatDate } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/time";
import { mergedCommit } from "./standing";

/** What comes before a node's visits: that it is held or queued, was carried over, or has landed a commit. */
export function Remarks({ node, state }: { node: GraphNode; state: NodeState }) {
  const { hold, queued, until, from } = state;
  const commit = mergedCommit(state);
  return (
    <>
      {hold && (
        <Notice tone="warn">
          <b>
            Held
            {until && (
              <>
                {" "}
                until {formatDate(until)} (<Ago time={until} />)
              </>
            )}
            :
          </b>{" "}
          {hold}
        </Notice>
      )}
      {state.awaits_callback && until && (
        <Notice>
          <b>Waits for a callback</b> until {formatDate(until)} (<Ago time={until} />
          ). Its address is a credential, so it is shown nowhere.
        </Notice>
      )}
      {queued && (
        <Notice>
          <b>Queued:</b> {queued}
        </Notice>
      )}
      {from && (
        <Notice>
          Carried over: its work was done in{" "}
          <Link className="link" to={runPath(from, { node: node.id })}>
            run {from}
          </Link>
          , which has its log.
        </Notice>
      )}
      {commit === "" && <Notice>There was nothing to merge, so {node.action} has not moved.</Notice>}
      {commit && (
        <Facts>
          <Fact name="Branch">{node.action}</Fact>
          <Fact name="Commit">
            <code>{commit}</code>
          </Fact>
        </Facts>
      )}
    </>
  );
}
