import { queryOptions } from "@tanstack/react-query";
import { api, unwrap } from "./client";
import { LISTS } from "./listQueries";
import type { Schedule } from "./types";
import { untilNextTick } from "./untilNextTick";

const readSchedules = (project: string) =>
  unwrap(api.GET("/api/v1/projects/{project}/schedules", { params: { path: { project } } }));

export const schedulesQuery = (project: string) =>
  queryOptions({
    queryKey: [LISTS, "schedules", project],
    queryFn: () => readSchedules(project),
    // A tick that starts no run is not announced.
    refetchInterval: ({ state }) => untilNextTick(state.data ?? [], state.dataUpdatedAt),
  });

/** For pages that only name the schedules. The answer can be large, so it is not read again after every run. */
export const schedulesAtQuery = (project: string, commit: string) =>
  queryOptions({ queryKey: ["schedules", project, commit], queryFn: () => readSchedules(project) });

export const triggersQuery = (project: string) =>
  queryOptions({
    queryKey: [LISTS, "triggers", project],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{project}/triggers", { params: { path: { project } } })),
  });

export const timetableQuery = (cron: string, timezone: string) =>
  queryOptions({
    queryKey: ["timetable", cron, timezone],
    queryFn: () => unwrap(api.GET("/api/v1/timetable", { params: { query: { cron, timezone } } })),
    gcTime: 10_000,
  });

export const BACKFILL = "/api/v1/projects/{project}/workflows/{workflow}/schedules/{schedule}/backfill";

/** What has become of each tick of a schedule within a range. */
export const ticksQuery = ({ project, workflow, id }: Schedule, range: { from: string; to: string }) =>
  queryOptions({
    queryKey: ["ticks", project, workflow, id, range],
    queryFn: () => unwrap(api.GET(BACKFILL, { params: { path: { project, workflow, schedule: id }, query: range } })),
    gcTime: 0,
  });
