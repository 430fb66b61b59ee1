import type { Decided, Request } from "../api/types";
import { formatValue } from "../ui/format";
import { inlineOf } from "./inline";

const requestKinds: Record<Request["kind"], string> = {
  approval: "Approval",
  policy: "Policy",
  exhausted: "Out of rounds",
  interrupted: "Interrupted",
};

/** The headings of the requests that Sluice's own rules open. */
const builtInRules = new Map([
  ["approval/spent", "Approve again"],
  ["environment/approvers", "Deployment"],
  ["environment/held", "Held environment"],
  ["environment/withdrawn", "Rolled back earlier"],
  ["environment/elsewhere", "Deployed from elsewhere"],
  ["environment/older", "Older release"],
  ["loop/no-progress", "No progress"],
  ["merge/blocked", "Merge blocked"],
  ["merge/rebuild", "Build again"],
  ["service/empty", "Empty service"],
]);

/** The rule that asks when a limit in dollars cannot be kept. */
export const UNPRICED = "budget/unpriced";

/** A used-up budget and a loop that gets nowhere both ask as `exhausted`. */
export function kindOf(request: Request): string {
  const { kind, budget, rule } = request;
  if (inlineOf(request)) return "Inline workflow";
  if (rule === UNPRICED) return "Unknown cost";
  if (budget) return "Out of budget";
  return builtInRules.get(rule) ?? requestKinds[kind];
}

export const decisionResults: Record<Decided["state"], string> = {
  open: "Your approval is recorded. The request waits for more.",
  approved: "Approved.",
  rejected: "Rejected.",
  retried: "Sent back to run again.",
  void: "The files had changed, so a new request takes this one’s place.",
  withdrawn: "The run had withdrawn this request.",
  expired: "The request had expired.",
};

/** Where a request comes from. */
export const originOf = ({ workflow, node, item }: Request) => `${workflow}${item ? ` (${item})` : ""} › ${node}`;

/** What tells a request from others of its workflow: the branch, and the inputs. */
export function startedOn({ branch, inputs }: Request): string {
  const values = Object.entries(inputs).map(([name, value]) => `${name} = ${formatValue(value).slice(0, 40)}`);
  return [branch, ...values].filter(Boolean).join(" · ");
}
