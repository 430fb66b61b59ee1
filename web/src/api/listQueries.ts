import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, unwrap } from "./client";
import type { Filters } from "./types";

/** Queries under this key are read again whenever the server says that something has changed. */
export const LISTS = "lists";

export function paged<Page extends { next?: string }>(
  name: string,
  filters: object,
  read: (cursor?: string) => Promise<Page>,
) {
  return infiniteQueryOptions({
    queryKey: [LISTS, name, filters],
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next || undefined,
    placeholderData: keepPreviousData,
  });
}

export const runsQuery = (filters: Filters<"listRuns">) =>
  paged("runs", filters, (cursor) => unwrap(api.GET("/api/v1/runs", { params: { query: { ...filters, cursor } } })));

export const requestsQuery = (filters: Filters<"listRequests">) =>
  paged("requests", filters, (cursor) =>
    unwrap(api.GET("/api/v1/requests", { params: { query: { ...filters, cursor } } })),
  );

export const auditQuery = (filters: Filters<"listAudit">) =>
  paged("audit", filters, (cursor) => unwrap(api.GET("/api/v1/audit", { params: { query: { ...filters, cursor } } })));

export const projectsQuery = queryOptions({
  queryKey: [LISTS, "projects"],
  queryFn: () => unwrap(api.GET("/api/v1/projects")),
  // A fetch that brings nothing new is not announced.
  refetchInterval: ({ state }) => state.data?.some(({ remote }) => remote) && 15_000,
});

export const tokensQuery = queryOptions({
  queryKey: [LISTS, "tokens"],
  queryFn: () => unwrap(api.GET("/api/v1/tokens")),
});

export const workersQuery = queryOptions({
  queryKey: [LISTS, "workers"],
  queryFn: () => unwrap(api.GET("/api/v1/workers")),
  // Nobody announces that a machine has fallen silent.
  refetchInterval: 2000,
});

export const secretsQuery = (project: string) =>
  queryOptions({
    queryKey: [LISTS, "secrets", project],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/secrets", { params: { path: { project } } })),
  });

export const channelsQuery = (project: string) =>
  queryOptions({
    queryKey: [LISTS, "channels", project],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/channels", { params: { path: { project } } })),
  });

/** It starts the project's runtimes to probe them, so it is not read again with the lists. */
export const doctorQuery = (project: string) =>
  queryOptions({
    queryKey: ["doctor", project],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/doctor", { params: { path: { project } } })),
    staleTime: 60_000,
    refetchOnWindowFocus: false,
  });

export const workflowsQuery = (project: string) =>
  queryOptions({
    queryKey: [LISTS, "workflows", project],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/workflows", { params: { path: { project } } })),
  });

export const workflowQuery = (project: string, workflow: string) =>
  queryOptions({
    queryKey: [LISTS, "workflow", project, workflow],
    queryFn: () =>
      unwrap(api.GET("/api/v1/projects/{project}/workflows/{workflow}", { params: { path: { project, workflow } } })),
  });

export const requestQuery = (request: string) =>
  queryOptions({
    queryKey: [LISTS, "request", request],
    queryFn: () => unwrap(api.GET("/api/v1/requests/{request}", { params: { path: { request } } })),
  });
