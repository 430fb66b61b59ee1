import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { Fact, Facts } from "../ui/Facts";
import { plural } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";

const MOST_NAMED = 5;

function inBrief(names: string[]): string {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** The runs and goals that removing a project stops. */
export function OpenWork({ project }: { project: string }) {
  const query = useQuery({
    queryKey: ["open work", project],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/open-work", { params: { path: { project } } })),
    // It is read each time that the dialog opens, and cannot be read once the project is gone.
    staleTime: "static",
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {({ runs, goals }) => {
        if (runs.length + goals.length === 0) return <p className="muted">No run or goal is open.</p>;
        const titles = (waits: boolean) =>
          goals.filter(({ state }) => (state === "todo") === waits).map(({ id, title }) => `${id} ${title}`);
        return (
          <>
            <Notice tone="warn">
              This stops {plural(runs.length, "run")} and {plural(goals.length, "goal")}.
            </Notice>
            <Facts>
              <Fact name="Runs cancelled">{inBrief(runs.map(({ id, workflow }) => `${workflow} ${id}`))}</Fact>
              <Fact name="Goals cancelled">{inBrief(titles(false))}</Fact>
              <Fact name="Back to the backlog">{inBrief(titles(true))}</Fact>
            </Facts>
          </>
        );
      }}
    </Loaded>
  );
}
