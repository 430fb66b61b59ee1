import type { NodeState, Values } from "../api/types";
import { ValueList } from "../ui/Facts";
import { Section } from "../ui/Page";

const titles: Partial<Record<NodeState["kind"], string>> = { approval: "Filled in", wait: "The callback sent" };

/** The outputs that came from outside the run: from an approver, or with a callback. */
export function Given({ state: { kind, status, outputs } }: { state: NodeState }) {
  const title = titles[kind];
  const values = (outputs ?? {}) as Values;
  if (!title || status !== "succeeded" || Object.keys(values).length === 0) return null;
  return (
    <Section title={title}>
      <ValueList values={values} />
    </Section>
  );
}
