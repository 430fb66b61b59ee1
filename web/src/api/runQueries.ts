import { queryOptions } from "@tanstack/react-query";
import { api, unwrap } from "./client";
import type { Filters, Run } from "./types";

/** Queries under this key are read again after each of the run's events. */
export const liveKey = (run: string) => ["run", run];

// What a run looked like at an event never changes.
const asOf = (run: string, at: number | undefined, ...name: string[]) =>
  at
    ? { queryKey: ["replay", run, at, ...name], staleTime: Infinity, gcTime: 15_000 }
    : { queryKey: [...liveKey(run), ...name] };

export const runQuery = (run: string, at?: number) =>
  queryOptions({
    ...asOf(run, at, "state"),
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}", { params: { path: { run }, query: { at } } })),
  });

export const visitsQuery = (run: string, node: string, at?: number) =>
  queryOptions({
    ...asOf(run, at, "visits", node),
    queryFn: () =>
      unwrap(api.GET("/api/v1/runs/{run}/nodes/{node}", { params: { path: { run, node }, query: { at } } })),
  });

export const graphQuery = (run: string) =>
  queryOptions({
    queryKey: ["graph", run],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/graph", { params: { path: { run } } })),
    staleTime: Infinity,
  });

export const timelineQuery = (run: string) =>
  queryOptions({
    queryKey: [...liveKey(run), "timeline"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/timeline", { params: { path: { run } } })),
  });

export const reportQuery = (run: string) =>
  queryOptions({
    queryKey: [...liveKey(run), "report"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/report", { params: { path: { run } } })),
  });

export const snapshotsQuery = (run: string) =>
  queryOptions({
    queryKey: [...liveKey(run), "snapshots"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/snapshots", { params: { path: { run } } })),
  });

/** A service starts a little after the event of its step, so the list is also read again while the run goes on. */
export const logsQuery = ({ id: run, ended_at }: Run) =>
  queryOptions({
    queryKey: [...liveKey(run), "logs"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/logs", { params: { path: { run } } })),
    refetchInterval: ended_at ? false : 2000,
  });

export const artifactsQuery = (run: string) =>
  queryOptions({
    queryKey: [...liveKey(run), "artifacts"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/artifacts", { params: { path: { run } } })),
  });

export const testResultsQuery = (run: string, query: Filters<"listTestResults">) =>
  queryOptions({
    queryKey: [...liveKey(run), "tests", query],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/results", { params: { path: { run }, query } })),
  });

/** It compares many runs, so it is read again only when the run that is on the screen has ended. */
export const flakyTestsQuery = (project: string, { id, ended_at }: Run) =>
  queryOptions({
    queryKey: ["flaky", project, id, ended_at],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/flaky-tests", { params: { path: { project } } })),
  });

export const receiptsQuery = (run: string) =>
  queryOptions({
    queryKey: [...liveKey(run), "receipts"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/receipts", { params: { path: { run } } })),
  });

/** The change of one attempt, or of the whole run as far as a tree. Git is asked once for each. */
export const diffQuery = (run: string, { step, tree }: { step?: number; tree?: string }) =>
  queryOptions({
    queryKey: ["diff", run, step, tree],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run}/diff", { params: { path: { run }, query: { step } } })),
    staleTime: Infinity,
  });
