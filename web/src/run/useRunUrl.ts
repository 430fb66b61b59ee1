import { useCallback } from "react";
import { usePhone } from "../ui/usePhone";
import { isAfterStep, positive, useUrlState } from "../ui/useUrlState";

/** What the address of a run's page says: the open node, its tab and attempt, the event being replayed, and a rewind's snapshot. */
export function useRunUrl() {
  const [url, change] = useUrlState();
  const phone = usePhone();
  // On a phone the panel covers the page, so Back closes it, and closing it goes back.
  const openNode = useCallback(
    (node: string | undefined) => {
      if (!node && isAfterStep()) return history.back();
      const opens = node !== undefined && !new URLSearchParams(location.search).has("node");
      change({ node, step: undefined, panel: undefined }, { step: phone && opens });
    },
    [change, phone],
  );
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
