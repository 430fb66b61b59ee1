import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { projectsQuery } from "../api/listQueries";
import { ENVIRONMENT, pathOf } from "./queries";
import type { Environment } from "./types";

/**
 * Compares an environment with another or, given none, with the tracked branch. It reads nothing while either is empty.
 * The answer takes git, so it is read again only when one side has moved.
 */
export function useDiff(environment: Environment, other: Environment | undefined) {
  const tip = useQuery(projectsQuery).data?.find(({ name }) => name === environment.project)?.commit;
  const params = { path: pathOf(environment), query: { other: other?.name } };
  return useQuery({
    queryKey: ["environment-diff", params, environment.current?.deployment, other ? other.current?.deployment : tip],
    queryFn: () => unwrap(api.GET(`${ENVIRONMENT}/diff`, { params })),
    enabled: environment.current !== null && other?.current !== null,
  });
}
