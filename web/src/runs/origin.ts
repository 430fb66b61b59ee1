import { IconUser } from "@tabler/icons-react";
import type { RunSummary } from "../api/types";
import { triggerKinds } from "../triggers/kinds";
import { formatMoment, inWords } from "../ui/format";

const triggerOf = (actor: string) => Object.entries(triggerKinds).find(([kind]) => kind === actor)?.[1];

/** Who or what has acted: a person by name, or a kind of trigger. */
export const actorLook = (actor: string) => triggerOf(actor) ?? { label: actor, icon: IconUser };

/** An actor within a sentence. */
export const actorInWords = (actor: string) => (triggerOf(actor) ? `a ${inWords(actor)}` : actor);

export const isTriggered = ({ actor }: Pick<RunSummary, "actor">) => triggerOf(actor) !== undefined;

/** A run's note, with the time of a schedule's tick in the viewer's zone. */
export const noteOf = ({ actor, meta }: Pick<RunSummary, "actor" | "meta">) =>
  actor === "schedule" ? meta?.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z$/, (time) => formatMoment(time)) : meta;

/** Says whether an agent gave the workflow as text, so that the repository has no such file. */
export const isInline = ({ draft, workflow }: Pick<RunSummary, "draft" | "workflow">) =>
  Boolean(draft) && (workflow === "inline" || workflow === "inline-steps");

/** Names the call or the group that a run is a part of, with its leg. A group's file is written as `ci.yaml#api`. */
export function originOf({ parent, file, item }: Pick<RunSummary, "parent" | "file" | "item">) {
  if (!parent) return undefined;
  const words = file.endsWith(`#${parent.node}`) ? "The group" : "Called by";
  return `${words} ${parent.node}${item ? ` for ${item}` : ""}`;
}
