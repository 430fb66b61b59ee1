import type { Path } from "./values";

/** A place in the file, as a node and the path within that node. */
export interface NodePlace {
  /** The names that lead to the node, outermost group first. It is empty for a place that is in no node. */
  names: string[];
  within: Path;
}

/** Finds the innermost node that a path lies in. */
export function placeOf(path: Path): NodePlace {
  const names: string[] = [];
  let within = path;
  while (within[0] === "nodes" && within[1] !== undefined) {
    names.push(within[1]);
    within = within.slice(2);
  }
  return { names, within };
}

/** Where the file has the nodes of a group or, with no names, those of the workflow. */
export const nodesPath = (group: string[]): Path => [...group.flatMap((name) => ["nodes", name]), "nodes"];
