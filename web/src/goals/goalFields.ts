import type { GoalChange, GoalPage, Input } from "../api/types";
import { readInputs } from "../workflows/inputs";

/** The inputs that a goal's own fields fill, which the form need not ask for twice. */
const FILLED = new Set(["title", "description", "acceptance", "qa", "comment", "task", "goal_id"]);

export const extraInputs = (inputs: Input[], goal?: Pick<GoalPage, "params">) =>
  inputs.filter(({ name }) => !FILLED.has(name) || Object.hasOwn(goal?.params ?? {}, name));

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
const isBlank = (value: unknown) => value === "" || value === false || same(value, []);

/** Returns only what differs from the goal, so that an edit does not undo what someone else has changed meanwhile. */
export function readChange(form: FormData, inputs: Input[] | undefined, goal: Partial<GoalPage> = {}): GoalChange {
  const changed = (name: string, before: unknown) => {
    const text = form.get(name)?.toString().replaceAll("\r\n", "\n").trim();
    return text === String(before ?? "").trim() ? undefined : text;
  };
  const items = (text: string | undefined, separator: string) =>
    text
      ?.split(separator)
      .map((item) => item.trim())
      .filter(Boolean);
  const number = (text: string | undefined) => (text === undefined ? undefined : Number(text));
  const params = inputs && readParams(form, inputs, goal);
  const feature = changed("feature", goal.feature);
  // The server puts a goal at the end of its new feature, unless it is given the order that the form still shows.
  const orderBefore = feature ? undefined : goal.order;
  return {
    title: changed("title", goal.title),
    description: changed("description", goal.description),
    acceptance: items(changed("acceptance", goal.acceptance?.join("\n")), "\n"),
    depends_on: items(changed("depends_on", goal.depends_on?.join(",")), ","),
    priority: number(changed("priority", goal.priority)),
    feature,
    order: number(changed("order", orderBefore)),
    workflow: changed("workflow", goal.workflow),
    mode: changed("mode", goal.mode) as GoalChange["mode"],
    qa: changed("qa", goal.qa) as GoalChange["qa"],
    params: same(params, goal.params ?? {}) ? undefined : params,
  };
}

/** Returns what a goal holds in the fields of a change, so that the server can tell if someone else has changed one. */
export function seenIn(goal: GoalPage, change: GoalChange): GoalChange {
  const blank = { description: "", acceptance: [], depends_on: [], feature: "", params: {}, mode: "", qa: "" };
  const held = Object.entries({ ...blank, ...goal });
  return Object.fromEntries(held.filter(([name]) => change[name as keyof GoalChange] !== undefined));
}

export const withoutUnset = (change: GoalChange): GoalChange =>
  Object.fromEntries(Object.entries(change).filter(([, value]) => value !== undefined));

/** Returns those fields of some changes that a goal now holds. */
export function heldOf(changes: GoalChange[], goal: GoalPage): GoalChange {
  const held = changes.flatMap((change) =>
    Object.entries(seenIn(goal, change)).filter(([name, value]) => same(value, change[name as keyof GoalChange])),
  );
  return Object.fromEntries(held);
}

/** An input that is left at its default is no param, and so follows the workflow. */
function readParams(form: FormData, inputs: Input[], goal: Partial<GoalPage>) {
  const given = Object.entries(readInputs(inputs, form)).filter(([name, value]) => {
    const { default: fallback, required } = inputs.find((input) => input.name === name) ?? {};
    if (required || same(value, goal.params?.[name])) return true;
    return fallback === undefined || fallback === null ? !isBlank(value) : !same(value, fallback);
  });
  return Object.fromEntries(given.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
