import { type QueryKey, type UseQueryOptions, useQueries, useQuery } from "@tanstack/react-query";
import { ApiError } from "../api/client";
import { projectsQuery } from "../api/listQueries";

/** Joins the lists of one project or of all. A project that cannot be read is reported, and hides no other. */
export function useAcrossProjects<Item, Key extends QueryKey>(
  queryOf: (project: string) => UseQueryOptions<Item[], Error, Item[], Key>,
  only?: string,
) {
  const projects = useQuery(projectsQuery);
  const chosen = projects.data?.filter(({ name }) => !only || name === only) ?? [];
  const readable = chosen.filter(({ problem }) => !problem);
  const lists = useQueries({ queries: readable.map(({ name }) => queryOf(name)) });
  const isUnknown = Boolean(only) && projects.data !== undefined && chosen.length === 0;
  const ready = projects.data !== undefined && !isUnknown && lists.every((list) => !list.isPending);
  return {
    data: ready ? lists.flatMap((list) => list.data ?? []) : undefined,
    error: isUnknown ? new ApiError(`There is no project ${only}`, 404) : projects.error,
    refetch: projects.refetch,
    projects: readable,
    hasProjects: Boolean(projects.data?.length),
    problems: chosen.flatMap((project) => {
      const list = lists[readable.indexOf(project)];
      const problem = project.problem ?? (list?.data ? undefined : list?.error?.message);
      return problem ? [{ project: project.name, problem }] : [];
    }),
  };
}
