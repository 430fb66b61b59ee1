import { queryOptions } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { LISTS, paged } from "../api/listQueries";
import { inPromotionOrder } from "./order";
import type { Environment } from "./types";

export const ENVIRONMENT = "/api/v1/projects/{project}/environments/{environment}";

export const pathOf = ({ project, name }: Environment) => ({ project, environment: name });

export const environmentsQuery = (project: string) =>
  queryOptions({
    queryKey: [LISTS, "environments", project],
    queryFn: async (): Promise<Environment[]> => {
      const all = await unwrap(api.GET("/api/v1/projects/{project}/environments", { params: { path: { project } } }));
      return inPromotionOrder(all).map((environment) => ({ ...environment, project }));
    },
    // It is not announced when the forge or the receipts' branch refuses a record, or takes it after all.
    refetchInterval: 15_000,
  });

export function historyQuery(environment: Environment) {
  const path = pathOf(environment);
  const options = paged("deployments", path, (cursor) =>
    unwrap(api.GET(`${ENVIRONMENT}/deployments`, { params: { path, query: { cursor } } })),
  );
  // One environment's history must never stand in for another's.
  return { ...options, placeholderData: undefined };
}

export function metricsQuery(environment: Environment, days: number) {
  const path = pathOf(environment);
  return queryOptions({
    queryKey: [LISTS, "metrics", path, days],
    queryFn: () => unwrap(api.GET(`${ENVIRONMENT}/metrics`, { params: { path, query: { days } } })),
  });
}
