import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { flakyTestsQuery, testResultsQuery } from "../api/runQueries";
import type { FlakyTest, Run, TestResult } from "../api/types";
import { runPath } from "../app/paths";
import { ChoiceFilter, SearchFilter } from "../ui/filters";
import { formatCount, plural } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Filters, Section, Sections } from "../ui/Page";
import { useUrlState } from "../ui/useUrlState";
import { Scroller } from "../ui/Workspace";
import { TestList } from "./TestList";
import { testLooks } from "./words";

const MOST_LISTED = 1000;

const statuses = Object.keys(testLooks) as TestResult["status"][];

/** The tests of the run and of the runs that it called, and the flaky tests of its project. */
export function TestsTab({ run }: { run: Run }) {
  const [url] = useUrlState();
  const filter = { status: statuses.find((status) => status === url.result), search: url.test, limit: MOST_LISTED };
  const query = useQuery({ ...testResultsQuery(run.id, filter), placeholderData: keepPreviousData });
  const none =
    filter.status || filter.search
      ? "No test matches."
      : "The run has no test results. A check has them if it names its JUnit files under report.";
  return (
    <Scroller>
      <Sections>
        <Filters>
          <SearchFilter name="test" label="Search by test, suite or node" />
          <ChoiceFilter
            name="result"
            label="Result"
            all="All results"
            options={statuses.map((status) => ({ value: status, label: testLooks[status].label }))}
          />
        </Filters>
        <Section title="Tests">
          <Loaded query={query}>
            {(tests) => (
              <>
                {tests.length > 0 ? <TestList label="Tests" tests={tests} /> : <p className="muted">{none}</p>}
                {tests.length === MOST_LISTED && (
                  <p className="muted">These are the first {formatCount(MOST_LISTED)}. Search to find the others.</p>
                )}
              </>
            )}
          </Loaded>
        </Section>
        {run.project_name && <FlakyTests project={run.project_name} run={run} />}
      </Sections>
    </Scroller>
  );
}

function FlakyTests({ project, run }: { project: string; run: Run }) {
  const query = useQuery({ ...flakyTestsQuery(project, run), placeholderData: keepPreviousData });
  return (
    <Section title={`Flaky tests in ${project}`}>
      <Loaded query={query}>
        {(tests) =>
          tests.length > 0 ? (
            <TestList label="Flaky tests" tests={tests} remark={history} />
          ) : (
            <p className="muted">No test has both passed and failed on the same content.</p>
          )
        }
      </Loaded>
    </Section>
  );
}

const history = ({ workflow, passes, failures, run }: FlakyTest) => (
  <>
    {` in ${workflow} · passed ${plural(passes, "time")}, failed ${plural(failures, "time")}, last in `}
    <Link className="link" to={runPath(run)}>
      run {run}
    </Link>
  </>
);
