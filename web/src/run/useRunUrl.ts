import { useOpenNode } from "../ui/useOpenNode";
import { positive, useUrlState } from "../ui/useUrlState";

/** What the address of a run's page says: the open node, its tab and attempt, the event being replayed, and a rewind's snapshot. */
export function useRunUrl() {
  const [url, change] = useUrlState();
  const openNode = useOpenNode();
  return {
    node: url.node,
    panel: url.panel,
    step: positive(url.step),
    at: positive(url.at),
    rewind: url.rewind,
    everything: url.events === "all",
    change,
    openNode,
  };
}
