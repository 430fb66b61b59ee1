export type Query = Record<string, string | number | undefined>;

/** Builds an address from its parts, each of which may hold any character. */
export function address(segments: string[], query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `/${segments.filter(Boolean).map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

export const runPath = (run: string, query?: Query, tab = "") => address(["runs", run, tab], query);

export const workflowPath = (project: string, workflow: string, tab = "", query?: Query) =>
  address(["workflows", project, workflow, tab], query);

export const editorPath = (project: string, file: string, tab = "") => address(["edit", project, tab], { file });

export const environmentPath = (project: string, environment: string, tab = "", query?: Query) =>
  address(["environments", project, environment, tab], query);

export const goalPath = (goal: string) => address(["goals", goal]);

export const requestPath = (request: string, query?: Query) => address(["inbox", request], query);

/** Returns `next` if it is a page of this app, so that a crafted sign-in link cannot lead elsewhere. */
export const localPath = (next: string | undefined) => (next && /^\/(?![/\\])\S*$/.test(next) ? next : "/");
