import {
  type Icon,
  IconArrowsSplit,
  IconFlag,
  IconFlask,
  IconGitMerge,
  IconGitPullRequest,
  IconHourglass,
  IconListNumbers,
  IconRobot,
  IconSitemap,
  IconStack2,
  IconTerminal2,
  IconTool,
  IconUserCheck,
} from "@tabler/icons-react";
import type { GraphNode, NodeKind } from "../api/types";

export const kindLooks: Record<NodeKind, { label: string; icon: Icon }> = {
  run: { label: "Command", icon: IconTerminal2 },
  check: { label: "Check", icon: IconFlask },
  agent: { label: "Agent", icon: IconRobot },
  approval: { label: "Approval", icon: IconUserCheck },
  wait: { label: "Wait", icon: IconHourglass },
  workflow: { label: "Workflow", icon: IconSitemap },
  group: { label: "Group", icon: IconStack2 },
  capability: { label: "Capability", icon: IconTool },
  plan: { label: "Plan", icon: IconListNumbers },
  merge: { label: "Merge", icon: IconGitMerge },
  pull_request: { label: "Pull request", icon: IconGitPullRequest },
  end: { label: "End", icon: IconFlag },
  decision: { label: "Decision", icon: IconArrowsSplit },
};

/** The one line that a card says about its node. */
export function aboutNode({ description, action, kind, runtime, fallback, environment }: GraphNode): string {
  if (environment && !description && kind !== "agent") return `To ${environment}`;
  // Who answers comes first, so that no description can push "fallback" off the card.
  if (kind === "agent") return (fallback ? ["fallback", action] : [action, runtime]).filter(Boolean).join(" · ");
  const doing = (kind === "merge" || kind === "pull_request") && action ? `Into ${action}` : action;
  return (description || doing || kindLooks[kind].label).trim().slice(0, 80).replace(/\n.*/s, " …");
}
