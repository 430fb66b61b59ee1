import { useCallback, useMemo } from "react";
import { useLocation, useNavigate } from "react-router";
import type { Query } from "../app/paths";

const STEP = "step";

/** Says whether Back would undo a step, and stay on the page. The router keeps a location's state under `usr`. */
export const isAfterStep = () => history.state?.usr === STEP;

/**
 * The query of the address, and a way to change some of it. An empty value takes its name out.
 * A change that is a `step` gets an entry in the history, so that Back undoes it.
 */
export function useUrlState(): [Partial<Record<string, string>>, (changes: Query, how?: { step: boolean }) => void] {
  const { search } = useLocation();
  const navigate = useNavigate();
  const values = useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
  const change = useCallback(
    (changes: Query, how?: { step: boolean }) => {
      // The browser's own address, since a change just before this one may not have been drawn yet.
      const query = new URLSearchParams(location.search);
      for (const [name, value] of Object.entries(changes)) {
        if (value === undefined || value === "") query.delete(name);
        else query.set(name, String(value));
      }
      const address = { pathname: location.pathname, search: query.toString() };
      if (how?.step) navigate(address, { state: STEP });
      else navigate(address, { replace: true, state: isAfterStep() ? STEP : undefined });
    },
    [navigate],
  );
  return [values, change];
}

/** Reads a whole number of at least 1 from an address, which anyone may have typed. */
export const positive = (text: string | undefined) => (text && /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined);
