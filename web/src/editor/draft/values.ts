import type { GraphEdge } from "../../api/types";

export type Path = string[];

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const valueAt = (root: unknown, path: Path): unknown =>
  path.reduce(
    (value, key) =>
      typeof value === "object" && value && Object.hasOwn(value, key) ? value[key as keyof object] : undefined,
    root,
  );

export const startsWith = (path: Path, start: Path) => start.every((key, index) => path[index] === key);

/** Where the file has a transition. A dependency has no place of its own. */
export function transitionPath({ id, from }: GraphEdge): Path | undefined {
  const number = /#(\d+)$/.exec(id)?.[1];
  return number ? ["nodes", from, "transitions", String(Number(number) - 1)] : undefined;
}
