import { Link } from "react-router";
import type { TestResult } from "../api/types";
import { runPath } from "../app/paths";
import { Section } from "../ui/Page";
import { TestList } from "./TestList";

/** The first tests that failed in a node or an attempt, with a link to all of the run's. */
export function FailedTests({ run, tests }: { run: string; tests?: TestResult[] }) {
  if (!tests?.length) return null;
  const all = (
    <Link className="link" to={runPath(run, {}, "tests")}>
      All tests
    </Link>
  );
  return (
    <Section title="Failed tests" aside={all}>
      <TestList label="Failed tests" tests={tests} />
    </Section>
  );
}
