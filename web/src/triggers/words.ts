import { IconAlertTriangleFilled, IconCircleMinus, IconClockX } from "@tabler/icons-react";
import type { Firing, Schedule, Tick, Trigger } from "../api/types";
import { formatCount, formatPairs } from "../ui/format";
import { type Look, statusLooks } from "../ui/status";

/** A tick, a push or a delivery. */
export type Occasion = Tick | Firing;

const fates: Record<Occasion["fate"], Look> = {
  due: statusLooks.queued,
  started: { ...statusLooks.pending, label: "Started" },
  skipped: statusLooks.skipped,
  ignored: { label: "Ignored", tone: "neutral", icon: IconCircleMinus },
  missed: { label: "Missed", tone: "warn", icon: IconClockX },
  refused: { label: "Refused", tone: "bad", icon: IconAlertTriangleFilled },
};

/** How its run stands or, with none, why there is none. */
export function lookOf(occasion: Occasion): Look {
  const look = occasion.status ? statusLooks[occasion.status] : fates[occasion.fate];
  return "count" in occasion && occasion.count > 1
    ? { ...look, label: `${look.label} ×${formatCount(occasion.count)}` }
    : look;
}

export function reasonOf(occasion: Occasion): string | undefined {
  if (occasion.reason || !("count" in occasion)) return occasion.reason;
  return occasion.fate === "due" ? "it waits for an earlier run to end" : undefined;
}

/** Says whether the last one that was acted on came to grief. */
export function isFailing(past: Occasion[]): boolean {
  const last = past.find(({ fate }) => fate === "started" || fate === "refused");
  return last?.fate === "refused" || last?.status === "failed";
}

export const overlaps: Record<Schedule["overlap"], string> = {
  skip: "Skip the tick while an earlier run has not ended",
  queue: "Queue the tick until the earlier run has ended",
  replace: "Cancel the earlier run, and then start",
  allow: "Start beside any earlier run",
};

export const pushOverlaps: Record<Schedule["overlap"], string> = {
  ...overlaps,
  skip: "Skip the push while an earlier run of its branch has not ended",
  queue: "Queue the push until the earlier run of its branch has ended",
};

export function describeCatchUp(count: number): string {
  if (count === 0) return "No missed tick runs";
  return count === 1 ? "One missed tick still runs" : `Up to ${count} missed ticks still run`;
}

export const describeParams = ({ params }: Schedule) => formatPairs(params);

export function describeTrigger(trigger: Trigger): string {
  const { kind, branches, tags, paths } = trigger;
  if (kind === "webhook") return "A signed delivery";
  if (tags && !branches) return `A new tag ${tags.join(", ")}`;
  const changes = paths?.length ? ` that changes ${paths.join(", ")}` : "";
  return describeBranches(trigger) + changes + (tags ? `, or a new tag ${tags.join(", ")}` : "");
}

function describeBranches({ kind, branches }: Trigger): string {
  const event = kind === "push" ? "A push to" : "A pull request into";
  const taken = branches?.filter((glob) => !glob.startsWith("!")) ?? [];
  const left = branches?.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)) ?? [];
  // Where the list both takes and leaves out, its order decides, so it is shown as written.
  if (taken.length > 0) return `${event} ${branches?.join(", ")}`;
  return `${event} any branch${left.length > 0 ? ` but ${left.join(", ")}` : ""}`;
}
