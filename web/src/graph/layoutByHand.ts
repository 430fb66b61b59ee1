import type { Graph, GraphEdge, Positions } from "../api/types";
import { LARGE_FROM_NODES } from "./canvas";
import { type Box, boundsOf, boxAround } from "./geometry";
import { labelRoom } from "./labels";
import type { Layout } from "./layout";
import { type Boxes, placeByHand, routeByHand } from "./placing";
import type { Route } from "./routes";

const samePlace = (a: Box, b?: Box) => !!b && Math.abs(a.x - b.x) < 1 && Math.abs(a.y - b.y) < 1;

/** The routes that have been worked out, by edge. */
export type KnownRoutes = Map<string, { edge: GraphEdge; from: Box; to: Box; route: Route }>;

export function routeAll(
  edges: GraphEdge[],
  boxes: Boxes,
  obstacles: Box[],
  automatic: Layout,
  known: KnownRoutes = new Map(),
) {
  const routes = new Map<string, Route>();
  const twins = new Map<string, number>();
  for (const edge of edges) {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    if (!from || !to) continue;
    const pair = `${edge.from}>${edge.to}`;
    const twin = twins.get(pair) ?? 0;
    twins.set(pair, twin + 1);
    let last = known.get(edge.id);
    if (last?.edge !== edge || !samePlace(from, last.from) || !samePlace(to, last.to)) {
      const unmoved = samePlace(from, automatic.boxes.get(edge.from)) && samePlace(to, automatic.boxes.get(edge.to));
      const route = (unmoved && automatic.routes.get(edge.id)) || routeByHand(edge, from, to, twin, obstacles);
      last = { edge, from, to, route };
      known.set(edge.id, last);
    }
    routes.set(edge.id, last.route);
  }
  return routes;
}

/** Lays a graph out with its nodes where people have put them. If they have placed none, it returns the automatic layout. */
export function layOutByHand(
  graph: Graph,
  positions: Positions,
  automatic: Layout,
  known: KnownRoutes = new Map(),
): Layout {
  const boxes = placeByHand(graph, positions, automatic.boxes);
  if (boxes === automatic.boxes) return automatic;
  // In a small graph, every edge makes way for a node that has moved. In a large one, only its own follow it.
  if (boxes.size < LARGE_FROM_NODES) known.clear();
  const routes = routeAll(graph.edges, boxes, [...boxes.values()], automatic, known);
  const labels = graph.edges.flatMap((edge) => {
    const [route, room] = [routes.get(edge.id), labelRoom(edge)];
    return route && room ? [boxAround(route.label, room)] : [];
  });
  return { boxes, routes, bounds: boundsOf([...boxes.values(), ...labels]) };
}
