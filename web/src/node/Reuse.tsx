import { Link } from "react-router";
import type { Attempt } from "../api/types";
import { runPath } from "../app/paths";
import { Notice } from "../ui/Notice";

/** Says that a step's result was taken over from another run, or why a step with sources had to run. */
export function Reuse({ reused_from, why_ran }: Pick<Attempt, "reused_from" | "why_ran">) {
  if (reused_from) {
    return (
      <Notice>
        Reused: nothing that it depends on has changed since{" "}
        <Link className="link" to={runPath(reused_from)}>
          run {reused_from}
        </Link>
        , so it did not run again.
      </Notice>
    );
  }
  return why_ran && <Notice>It ran because {why_ran}.</Notice>;
}
