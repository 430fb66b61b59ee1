import type { Forecast, GraphEdge, NodeKind, Operation } from "../../api/types";
import { takesFault } from "../../graph/labels";
import type { Tone } from "../../ui/status";

/** What a new node of each kind starts as, in the palette's order. */
export const starters: Record<NodeKind, { name: string; value: object }> = {
  run: { name: "step", value: { run: "echo hello" } },
  check: { name: "check", value: { check: "make test" } },
  agent: { name: "agent", value: { agent: "builder", prompt: "Make the failing tests pass." } },
  approval: { name: "approve", value: { approval: "Go on?" } },
  decision: { name: "decide", value: {} },
  wait: { name: "wait", value: { wait: "1m" } },
  workflow: { name: "call", value: { workflow: "" } },
  merge: { name: "merge", value: { merge: "main" } },
  end: { name: "end", value: { end: "succeeded" } },
  capability: { name: "use", value: { capability: "" } },
  plan: { name: "plan", value: { plan: "steward", prompt: "Inspect the service, and fix what is wrong." } },
  pull_request: { name: "propose", value: { pull_request: "main" } },
  group: { name: "group", value: { nodes: { step: { run: "echo hello" } } } },
};

const DIGITS = 9;

/** The kinds that have a button and a digit, and those in the palette's menu. */
export const kinds = Object.keys(starters).slice(0, DIGITS) as NodeKind[];
export const moreKinds = Object.keys(starters).slice(DIGITS) as NodeKind[];

/** The ways to connect two nodes, in the order of their handles. */
export const links = {
  condition: {
    label: "Condition",
    hint: "Goes there if a condition holds",
    tone: "active",
    how: { kind: "transition" },
  },
  dependency: { label: "Dependency", hint: "Runs after this node", tone: "neutral", how: {} },
  failure: {
    label: "Failure path",
    hint: "Goes there if this node fails",
    tone: "bad",
    how: { kind: "transition", on: "failure" },
  },
} satisfies Record<string, { label: string; hint: string; tone: Tone; how: Partial<Operation> }>;

export type Link = keyof typeof links;

export function edgeLook(edge: GraphEdge): { label: string; tone: Tone } {
  if (edge.kind === "loop") return { label: "Loop", tone: "warn" };
  if (edge.kind === "needs") return links.dependency;
  return takesFault(edge) ? links.failure : links.condition;
}

export const effectLooks: Record<Forecast["effect"], { label: string; tone: Tone }> = {
  allow: { label: "Runs", tone: "good" },
  ask: { label: "Asks", tone: "warn" },
  deny: { label: "Denied", tone: "bad" },
  depends: { label: "Depends", tone: "neutral" },
};
