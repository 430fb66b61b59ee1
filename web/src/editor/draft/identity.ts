import type { Draft, Identity, Operation } from "../../api/types";
import { type Path, transitionPath } from "./values";

/** Where a value is, in terms that stay true while others rename nodes and move the items of lists. */
export interface Address {
  /** The id of the value that the path starts at. */
  item?: string;
  path: Path;
  /** Set for an item that is yet to be added to the list at the path. It is the id that the item will have. */
  adds?: string;
  /** How many of the collections around the value go with it, if it is their last part. */
  prune?: number;
}

export const partIdentity = (whole: Identity | undefined, key: string | number) =>
  whole?.parts && Object.hasOwn(whole.parts, key) ? whole.parts[key] : undefined;

export const identityAt = (root: Identity | undefined, path: Path) =>
  path.reduce<Identity | undefined>(partIdentity, root);

const knownPaths = new WeakMap<Identity, Map<string, Path>>();

function listPaths(identity: Identity, path: Path, paths: Map<string, Path>) {
  paths.set(identity.id, path);
  for (const [key, part] of Object.entries(identity.parts ?? {})) listPaths(part, [...path, key], paths);
  return paths;
}

/** Where the value with an id now is, unless it has been deleted. */
export function pathOfId(root: Identity | undefined, id: string | undefined): Path | undefined {
  if (!root || !id) return undefined;
  const paths = knownPaths.get(root) ?? listPaths(root, [], new Map());
  knownPaths.set(root, paths);
  return paths.get(id);
}

export function pathOf(root: Identity | undefined, { item, path, adds }: Address): Path | undefined {
  if (adds) return pathOfId(root, adds);
  const start = pathOfId(root, item);
  return start && [...start, ...path];
}

export const nodeId = (draft: Draft | undefined, name: string) => identityAt(draft?.ids, ["nodes", name])?.id;

const edgeOf = (draft: Draft | undefined, id: string) => draft?.graph?.edges.find((edge) => edge.id === id);

/** The id of the transition that an edge is a target of. A dependency has none. */
export function transitionId(draft: Draft | undefined, id: string) {
  const edge = edgeOf(draft, id);
  const path = edge && transitionPath(edge);
  return path && identityAt(draft?.ids, path)?.id;
}

/** What a node of an earlier draft is called in a later one, unless it has been deleted. */
export function followNode(before: Draft, after: Draft, name: string): string | undefined {
  const renamed = pathOfId(after.ids, nodeId(before, name))?.at(-1);
  return after.graph?.nodes.find(({ id }) => id === (renamed ?? name))?.id;
}

/** The same for an edge. A transition is followed also if it has been given another target. */
export function followEdge(before: Draft, after: Draft, id: string): string | undefined {
  const edge = edgeOf(before, id);
  if (!edge) return edgeOf(after, id)?.id;
  const from = followNode(before, after, edge.from);
  const to = followNode(before, after, edge.to);
  if (edge.kind === "needs") return edgeOf(after, `${from}>${to}`)?.id;
  const transition = transitionId(before, id);
  const targets = after.graph?.edges.filter(
    (other) => other.from === from && transitionId(after, other.id) === transition,
  );
  return (targets?.find((other) => other.to === to) ?? targets?.[0])?.id;
}

/** The ids of the nodes and transitions that an operation names, by which the server finds them in a later draft. */
export function idsFor(operation: Operation, draft: Draft | undefined): Record<string, string> {
  const edges = [operation.edge ?? [], operation.edges ?? []].flat();
  const nodes = [
    ...[operation.from ?? [], operation.to ?? [], operation.nodes ?? []].flat(),
    ...Object.keys(operation.positions ?? {}),
    ...edges.flatMap((edge) => edge.replace(/#.*/, "").split(">")),
  ];
  const ids = [
    ...nodes.map((name) => [name, nodeId(draft, name)]),
    ...edges.map((edge) => [edge, transitionId(draft, edge)]),
  ];
  return Object.fromEntries(ids.filter(([, id]) => id));
}
