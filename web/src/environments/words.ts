import { IconArrowBackUp, IconCircleDashed, IconHelpCircleFilled } from "@tabler/icons-react";
import type { RunSummary } from "../api/types";
import { capitalize, plural } from "../ui/format";
import { type Look, statusLooks } from "../ui/status";
import type { DeploymentKind, DeploymentStatus, DiffSide, Environment } from "./types";

export const environmentLooks: Record<Environment["status"], Look> = {
  empty: { label: "Empty", tone: "neutral", icon: IconCircleDashed },
  deployed: { ...statusLooks.succeeded, label: "Deployed" },
  deploying: { ...statusLooks.running, label: "Deploying" },
  uncertain: { label: "Uncertain", tone: "bad", icon: IconHelpCircleFilled },
};

export const deploymentLooks: Record<DeploymentStatus, Look> = {
  waiting: statusLooks.waiting,
  running: statusLooks.running,
  interrupted: statusLooks.interrupted,
  succeeded: statusLooks.succeeded,
  failed: statusLooks.failed,
  rolled_back: { label: "Failed and rolled back", tone: "bad", icon: IconArrowBackUp },
  skipped: statusLooks.skipped,
  rejected: statusLooks.rejected,
  superseded: { ...statusLooks.skipped, label: "Superseded" },
  cancelled: statusLooks.cancelled,
};

/** How a release came to be in its environment. */
export const arrivals: Record<DeploymentKind, string> = {
  release: "Deployed",
  promotion: "Promoted",
  rollback: "Restored by a rollback",
};

export const describeApproval = (people: string[]) =>
  people.length > 0 ? `Approved by ${people.join(", ")}` : "Needed no approval";

/** Says how far an environment is from another side, as in "3 commits behind staging". */
export function describeDistance(own: DiffSide, other: DiffSide, isSameRelease: boolean): string {
  if (isSameRelease) return `Same release as ${other.name}`;
  if (own.count > 0 && other.count > 0)
    return `${plural(own.count, "commit")} ahead of ${other.name}, ${other.count} behind`;
  if (own.count > 0) return `${plural(own.count, "commit")} ahead of ${other.name}`;
  if (other.count > 0) return `${plural(other.count, "commit")} behind ${other.name}`;
  return other.branch ? `Up to date with ${other.name}` : `Same commit as ${other.name}, but other bytes`;
}

/** Names what a run promotes or rolls back. */
export function describeRedeploy({ kind, environment, release }: NonNullable<RunSummary["redeploy"]>): string {
  if (kind === "rollback") return `Rollback of ${environment} to ${release}`;
  return `${capitalize(kind)} of ${release} to ${environment}`;
}
