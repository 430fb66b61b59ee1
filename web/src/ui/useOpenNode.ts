import { useCallback } from "react";
import { usePhone } from "./usePhone";
import { isAfterStep, useUrlState } from "./useUrlState";

/** Opens the panel of a graph's node, or closes it. On a phone the panel covers the page, so Back closes it, and closing it goes back. */
export function useOpenNode() {
  const [, change] = useUrlState();
  const phone = usePhone();
  return useCallback(
    (node: string | undefined) => {
      if (!node && isAfterStep()) return history.back();
      const opens = node !== undefined && !new URLSearchParams(location.search).has("node");
      change({ node, step: undefined, panel: undefined }, { step: phone && opens });
    },
    [change, phone],
  );
}
