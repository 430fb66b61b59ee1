import type { NodeState } from "../api/types";
import { evidenceLooks, shownEvidence } from "../checks/evidence";
import { type Look, statusLooks } from "../ui/status";

/** How a node stands: its status, unless a hold or a check's finding says more. */
export function lookOf(state: NodeState): Look {
  if (state.hold) return { ...statusLooks.waiting, label: "Held" };
  if (state.queued && state.status === "waiting") return statusLooks.queued;
  const evidence = shownEvidence(state);
  return evidence ? evidenceLooks[evidence] : statusLooks[state.status];
}

/** The commit that a merge has landed, which is empty if it had nothing to merge. */
export function mergedCommit({ kind, status, outputs }: NodeState): string | undefined {
  return kind === "merge" && status === "succeeded" ? (outputs as { commit?: string } | null)?.commit : undefined;
}
