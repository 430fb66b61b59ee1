import {
  type Icon,
  IconArrowBackUp,
  IconArrowRight,
  IconCoin,
  IconFolder,
  IconGitCommit,
  IconHourglass,
  IconLock,
  IconMessage,
  IconPlayerPlay,
  IconPlayerTrackPrev,
  IconPoint,
  IconRepeat,
  IconRocket,
  IconScale,
  IconServer,
} from "@tabler/icons-react";
import { troubles } from "../agent/words";
import type { EventOf, RunEvent } from "../api/types";
import { UNPRICED } from "../requests/words";
import { isTriggered } from "../runs/origin";
import {
  capitalize,
  formatClock,
  formatDate,
  formatDuration,
  formatPairs,
  inWords,
  plural,
  shortHash,
} from "../ui/format";
import { type Status, statusLooks, type Tone } from "../ui/status";

/** An event in plain words. Its text follows the name of the event's node, if it has one. */
export interface Entry {
  text: string;
  icon: Icon;
  tone: Tone;
  /** Bookkeeping, which is shown only when asked for. */
  minor: boolean;
}

const say = (icon: Icon, text: string, tone: Tone = "neutral"): Entry => ({ text, icon, tone, minor: false });
const as = (status: Status, text: string) => say(statusLooks[status].icon, text, statusLooks[status].tone);
const minor = (entry: Entry, is = true): Entry => ({ ...entry, minor: is });
const aside = (text: string, icon: Icon = IconPoint) => minor(say(icon, text));
const because = (reason?: string) => (reason ? `: ${reason}` : "");
const between = (from: string, to: string) => formatDuration(Date.parse(to) - Date.parse(from));

const endings: Partial<Record<Status, string>> = {
  skipped: "was skipped",
  not_reached: "was not reached",
  rejected: "was rejected",
  cancelled: "was cancelled",
};
const ending = (status: Status) => endings[status] ?? inWords(status);
const answers = { approve: "was approved", reject: "was rejected", retry: "was sent back" };
const verdicts: Record<string, string> = { allow: "is allowed", ask: "must ask", deny: "is denied" };
const agentTroubles: Record<string, string> = troubles;
const lockStates: Record<string, string> = { wanted: "asks for", held: "holds" };

type Data<Type extends RunEvent["type"]> = EventOf<Type>["data"];
type Describer<Type extends RunEvent["type"]> = (data: Data<Type>, event: RunEvent, events: RunEvent[]) => Entry;

const describers: { [Type in RunEvent["type"]]: Describer<Type> } = {
  run_started: ({ workflow, mode }, { actor = "" }) =>
    say(
      IconPlayerPlay,
      `${isTriggered({ actor }) ? `A ${inWords(actor)}` : actor} started ${workflow} in ${mode} mode`,
      "active",
    ),
  run_status: ({ status }) => aside(`The run’s status is now “${statusLooks[status].label}”`),
  run_paused: ({ restored }, { actor }) =>
    as("paused", restored ? "Paused, since it was restored from a backup" : `${actor} paused the run`),
  run_interrupted: (_, { reason }) => as("interrupted", `The run was interrupted${because(reason)}`),
  run_resumed: (_, { actor }) => say(IconPlayerPlay, `${actor} resumed the run`, "active"),
  run_ending: ({ status }, { reason }) =>
    minor(as("cancelled", `The run is stopping${because(reason)}`), status !== "cancelled"),
  run_finished: ({ status }, { reason }) => as(status, `The run ${ending(status)}${because(reason)}`),
  workspace_wanted: () => aside("The workspace is being prepared", IconFolder),
  workspace_prepared: ({ ready }, { reason }) =>
    ready
      ? aside("The workspace is ready", IconFolder)
      : as("failed", `The workspace could not be prepared${because(reason)}`),
  tree_changed: ({ tree = "" }, { node }) =>
    aside(`${node ? "left the files" : "The files are now"} at tree ${shortHash(tree)}`, IconGitCommit),
  node_started: ({ visit }) => aside(`began visit ${visit}`),
  node_cut: (_, { reason }) => aside(`is being stopped${because(reason)}`),
  node_finished: () => aside("finished its visit"),
  node_settled: describeSettled,
  node_reset: (_, { reason }) => aside(`was reset${because(reason)}`, IconArrowBackUp),
  loop_taken: ({ to, round, max }) =>
    say(IconRepeat, `looped back to ${to?.join(", ")}, round ${round} of ${Math.max(max, round)}`, "active"),
  wait_started: ({ until }) => say(IconHourglass, `waits until ${formatClock(until)}`),
  callback_issued: (_, { reason }) => aside(`has an address${because(reason)}`),
  callback_received: ({ outputs }) =>
    say(IconHourglass, `got its callback${outputs ? ` with ${formatPairs(outputs)}` : ""}`),
  deployment_changed: describeDeployment,
  lock_changed: ({ lock, state }) =>
    minor(say(IconLock, `${lockStates[state] ?? "let go of"} the lock ${lock}`), state !== "wanted"),
  queue_changed: ({ waiting }, { node, reason }) =>
    waiting
      ? as("queued", `${node ? "is" : "The run is"} queued${because(reason)}`)
      : aside(node ? "left the queue" : "The run left the queue"),
  step_started: ({ label, attempt }) =>
    say(IconPlayerPlay, `started${label ? ` for ${label}` : ""}${attempt > 1 ? `, attempt ${attempt}` : ""}`),
  step_ended: describeStepEnd,
  step_interrupted: () => as("interrupted", "was interrupted"),
  step_queued: ({ at, retry, held }, { time, reason }) =>
    held && at
      ? as("waiting", `is held until ${formatDate(at)}${because(reason)}`)
      : minor(
          as("retrying", `will try again${at ? ` in ${between(time, at)}` : ""}${reason ? ` (${reason})` : ""}`),
          !at && !retry,
        ),
  child_changed: ({ child }) => aside(`has a called run that is now “${statusLooks[child.status ?? "running"].label}”`),
  policy_decided: ({ effect }, { rule }) =>
    minor(
      say(IconScale, `${verdicts[effect]} by the rule ${rule}`, effect === "deny" ? "bad" : "neutral"),
      effect === "allow",
    ),
  review_started: () => aside("has its change looked over by the rules"),
  restore_started: () => aside("is having its changes undone", IconArrowBackUp),
  restore_ended: () => say(IconArrowBackUp, "had its changes undone"),
  request_opened: (_, { reason }) => as("waiting", `asks for a decision${because(reason)}`),
  request_answered: ({ choice, comment }, { actor }) =>
    say(IconMessage, `${answers[choice]} by ${actor}${because(comment && `“${comment}”`)}`, "active"),
  request_closed: ({ state }, { reason }) =>
    minor(
      as("cancelled", `had its request closed as ${state}${because(reason)}`),
      ["approved", "rejected", "retried"].includes(state),
    ),
  charged: ({ calls, kin }, { node }) =>
    kin && !node
      ? aside("The run was charged for what a linked run spent", IconCoin)
      : aside(`was charged for ${calls ? plural(calls, "agent call") : "its time"}`, IconCoin),
  budget_raised: ({ budget }, { actor }) =>
    say(IconCoin, budget === UNPRICED ? `${actor} allowed an unknown cost` : `${actor} raised the budget`, "active"),
  endorsed: ({ tree, by }) =>
    aside(`has tree ${shortHash(tree)} ${by?.length ? `approved by ${by.join(", ")}` : "reviewed"}`),
  rebased: ({ commit = "" }, { node }) =>
    say(IconGitCommit, `${node ? "put the change" : "The change is now"} on top of commit ${shortHash(commit)}`),
  run_placed: (_, { reason }) => say(IconServer, capitalize(reason ?? "")),
  run_rewound: (_, { reason }, [first]) =>
    first?.type === "run_started" && first.data.redeploy
      ? say(IconRocket, `It is ${reason}`, "active")
      : say(IconPlayerTrackPrev, `It is a rewind, ${reason}`, "active"),
  node_carried: () => aside("took its state from the earlier run", IconPlayerTrackPrev),
};

function describeDeployment(deployment: Data<"deployment_changed">, { reason }: RunEvent): Entry {
  const { environment, status, uncertain } = deployment;
  const release = deployment.release.label;
  const what = `${release} to ${environment}`;
  if (uncertain) return say(IconRocket, `failed to deploy ${release}, and left ${environment} uncertain`, "bad");
  switch (status) {
    case "waiting":
      return aside(`waits to deploy ${what}`, IconRocket);
    case "running":
      return say(IconRocket, `began to deploy ${what}`, "active");
    case "succeeded":
      return say(IconRocket, `deployed ${what}`, "good");
    case "rolled_back":
      return say(IconArrowBackUp, `failed to deploy ${what}, and rolled it back`, "bad");
    case "failed":
      return say(IconRocket, `failed to deploy ${what}, and changed nothing`, "bad");
    default:
      return say(IconRocket, `did not deploy ${what}${because(reason)}`);
  }
}

function describeStepEnd({ step, result }: Data<"step_ended">, { time, reason }: RunEvent, events: RunEvent[]): Entry {
  const start = events[step - 1];
  const took = between(start?.time ?? time, time);
  const item = start?.type === "step_started" && start.data.label ? ` for ${start.data.label}` : "";
  if (result.fallback)
    return say(IconMessage, `gave its fallback answer${item}, since no runtime is configured`, "warn");
  // A merge has troubles of its own, which are told as any failure is.
  const trouble = result.trouble !== "failure" && agentTroubles[result.trouble ?? ""];
  if (trouble) return as("interrupted", `gave no answer${item} (${trouble.toLowerCase()})${because(reason)}`);
  if (result.outcome === "success") return as("succeeded", `succeeded${item} in ${took}${because(reason)}`);
  return result.outcome
    ? as("failed", `failed${item} after ${took}${because(reason)}`)
    : as("cancelled", `was stopped${item} after ${took}`);
}

function describeSettled({ status, way, broken }: Data<"node_settled">, event: RunEvent, events: RunEvent[]): Entry {
  const told = !broken && status !== "rejected" && followsOwnStep(event, events);
  const next = way?.to?.join(", ");
  if (next)
    return told ? say(IconArrowRight, `leads on to ${next}`) : as(status, `${ending(status)}, which leads to ${next}`);
  const entry = as(status, `${ending(status)}${because(event.reason)}`);
  return minor(entry, status === "not_reached" || told);
}

const LOOK_BACK = 50;

/** Says whether the last that the feed said of a node was how its step ended, which need not be said twice. */
function followsOwnStep({ seq, node }: RunEvent, events: RunEvent[]): boolean {
  const told = ["step_ended", "request_answered", "request_opened", "wait_started", "node_started"];
  const last = events
    .slice(Math.max(0, seq - 1 - LOOK_BACK), seq - 1)
    .findLast((event) => event.node === node && told.includes(event.type));
  return last?.type === "step_ended" || last?.type === "request_answered";
}

const described = new WeakMap<RunEvent, Entry>();

/** Words one of a run's events. `events` holds them all, from the first. */
export function narrate(event: RunEvent, events: RunEvent[]): Entry {
  // A server that was upgraded under an open page may send a type that this page does not know.
  const describe = describers[event.type] as Describer<RunEvent["type"]> | undefined;
  const entry = described.get(event) ?? describe?.(event.data, event, events) ?? aside(inWords(event.type));
  described.set(event, entry);
  return entry;
}
