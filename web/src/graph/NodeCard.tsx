import { IconArrowUpRight, IconRocket } from "@tabler/icons-react";
import { Handle, type NodeProps, Position } from "@xyflow/react";
import { memo } from "react";
import { Link } from "react-router";
import type { GraphNode, NodeState } from "../api/types";
import { runPath } from "../app/paths";
import { shownEvidence } from "../checks/evidence";
import { lookOf, mergedCommit } from "../node/standing";
import { shortHash } from "../ui/format";
import { LookIcon } from "../ui/StatusIcon";
import { Elapsed } from "../ui/time";
import { costOf } from "../usage/words";
import { type CardNode, markTones } from "./elements";
import { aboutNode, kindLooks } from "./kinds";
import classes from "./NodeCard.module.css";

/** The one thing most worth knowing about a node's progress, beyond its status. */
function remark(state: NodeState): string | undefined {
  const { items, lock, attempts, visits, status, hold, from } = state;
  const [evidence, commit] = [shownEvidence(state), mergedCommit(state)];
  if (hold || evidence === "stale" || evidence === "no_tests") return lookOf(state).label.toLowerCase();
  if (state.earlier) return "ran earlier";
  if (from) return "carried";
  if (state.reused_from) return "reused";
  if (commit) return shortHash(commit);
  if (state.deployment?.status === "rolled_back") return "rolled back";
  if (state.deployment?.status === "skipped") return "deployed nothing";
  if (state.deployment?.status === "superseded") return "superseded";
  if (lock) return "in line";
  if (items?.failed) return `${items.failed} of ${items.total} failed`;
  if (state.queued && !items) return "queued";
  if (items?.reused && items.done === items.total) return `${items.reused} of ${items.total} reused`;
  if (items) return `${items.done} of ${items.total}`;
  if (status === "pending" || status === "not_reached") return undefined;
  if (visits > 1) return `visit ${visits}`;
  return attempts > 1 ? `attempt ${attempts}` : undefined;
}

/** In a run, an approval shows its question as it was asked. Until then, the parts that are yet to be filled in are left out. */
function asRun(node: GraphNode, { question }: NodeState): GraphNode {
  if (node.kind !== "approval") return node;
  return { ...node, action: question ?? node.action?.replace(/\$\{\{.*?(\}\}|$)/gs, "…") };
}

export const NodeCard = memo(function NodeCard({ data: { node, state, mark, open, tabStop } }: NodeProps<CardNode>) {
  const kind = kindLooks[node.kind];
  const look = state && lookOf(state);
  const note = state ? remark(state) : mark;
  const passedBy = state?.status === "skipped" || state?.status === "not_reached";
  const cost = state?.usage && costOf(state.usage);
  const timed = !passedBy && state?.status !== "pending" && !state?.from;
  const deployment = state?.deployment;
  const about = deployment
    ? `${deployment.release} to ${deployment.environment}`
    : aboutNode(state ? asRun(node, state) : node);
  // A for_each calls a run for each item, and its panel lists them.
  const child = node.for_each ? undefined : state?.children?.at(-1);
  return (
    <>
      <Handle type="target" position={Position.Top} isConnectable={false} className={classes.handle} />
      <button
        type="button"
        className={classes.card}
        data-node={node.id}
        data-mark={mark}
        data-status={state?.status}
        data-evidence={state && shownEvidence(state)}
        data-carried={state?.from || state?.earlier ? true : undefined}
        data-tone={mark ? markTones[mark] : (look?.tone ?? "neutral")}
        aria-label={[
          node.id,
          look?.label ?? kind.label,
          note !== look?.label.toLowerCase() && note,
          node.fallback && "fallback",
          deployment?.summary ?? (node.environment && `deploys to ${node.environment}`),
          cost,
        ]
          .filter(Boolean)
          .join(", ")}
        aria-expanded={open}
        tabIndex={tabStop ? 0 : -1}
      >
        {look ? <LookIcon look={look} size={18} /> : <kind.icon size={18} stroke={1.7} className="toned" />}
        <span className={classes.name}>{node.id}</span>
        <span className={classes.aside}>
          {cost && <span className={classes.cost}>{cost}</span>}
          {state?.started_at && timed && <Elapsed from={state.started_at} to={state.ended_at} />}
        </span>
        <span className={classes.about}>
          {node.environment ? <IconRocket size={12} /> : state && <kind.icon size={12} />}
          <span className="truncate">{passedBy ? look?.label : about}</span>
          {note && <span className={classes.note}>{note}</span>}
        </span>
      </button>
      {child && (
        <Link
          to={runPath(child)}
          className={classes.child}
          aria-label={node.kind === "group" ? `Open the group ${node.id}` : `Open the run that ${node.id} called`}
          title={node.kind === "group" ? "Open the group" : "Open the called run"}
          tabIndex={tabStop ? 0 : -1}
          onClick={(event) => event.stopPropagation()}
        >
          <IconArrowUpRight size={14} />
        </Link>
      )}
      <Handle type="source" position={Position.Bottom} isConnectable={false} className={classes.handle} />
    </>
  );
});
