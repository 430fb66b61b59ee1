import { Link } from "react-router";
import type { Run } from "../api/types";
import { runPath } from "../app/paths";
import { Diagnostics } from "../ui/Diagnostics";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";

/** Says that the run's commit has edited the workflow, and that the run did not use the edit. */
export function IgnoredEditNotice({ run: { id, ignored_edit: edit } }: { run: Run }) {
  if (!edit) return null;
  return (
    <Notice tone={edit.mistakes ? "warn" : "neutral"}>
      {edit.summary}{" "}
      {edit.mistakes && (
        <Link className="link" to={runPath(id, {}, "details")}>
          See the mistakes
        </Link>
      )}
    </Notice>
  );
}

export function IgnoredEditMistakes({ run }: { run: Run }) {
  const mistakes = run.ignored_edit?.mistakes;
  if (!mistakes) return null;
  return (
    <Section title="Mistakes in the edited workflow">
      <Diagnostics diagnostics={mistakes} />
    </Section>
  );
}
