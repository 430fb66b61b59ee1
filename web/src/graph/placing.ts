import type { Graph, GraphEdge, Positions } from "../api/types";
import {
  type Box,
  boxAround,
  COLUMN_GAP,
  centreOf,
  NO_SIZE,
  NODE_SIZE,
  overlap,
  type Point,
  ROW_GAP,
} from "./geometry";
import { labelRoom } from "./labels";
import { routeBack } from "./loops";
import { HEAD, type Route, routeAcross, routeDown } from "./routes";

export type Boxes = Map<string, Box>;

export const ROW = NODE_SIZE.height + ROW_GAP * 1.5;
const COLUMN = NODE_SIZE.width + COLUMN_GAP;
const LABEL_ROW = 24;

export const boxAt = ({ x, y }: Point): Box => ({ x, y, ...NODE_SIZE });

export const toPositions = (points: Iterable<readonly [string, Point]>): Positions =>
  Object.fromEntries([...points].map(([id, { x, y }]) => [id, { x: Math.round(x), y: Math.round(y) }]));

/** The first place at or to the right of a point where a node covers no other. */
export function freeSpot(point: Point, boxes: Boxes): Box {
  const taken = [...boxes.values()];
  const spot = boxAt(point);
  while (taken.some((box) => overlap(box, spot))) spot.x += COLUMN;
  return spot;
}

/** Puts nodes where people left them, and any other under what leads to it. */
export function placeByHand(graph: Graph, positions: Positions, automatic: Boxes): Boxes {
  const boxes: Boxes = new Map();
  for (const [id, point] of Object.entries(positions)) if (automatic.has(id)) boxes.set(id, boxAt(point));
  if (boxes.size === 0) return automatic;
  for (const [id, box] of automatic) {
    if (boxes.has(id)) continue;
    const source = boxes.get(graph.edges.find(({ from, to }) => to === id && boxes.has(from))?.from ?? "");
    boxes.set(id, freeSpot(source ? { x: source.x, y: source.y + ROW } : box, boxes));
  }
  return boxes;
}

/** Finds the place for a node between the ends of an edge, and moves down what stands in the way. */
export function makeRoom(from: Box, to: Box, boxes: Boxes): { spot: Box; moved: Boxes } {
  const lacking = to.y > from.y ? Math.max(0, from.y + 2 * ROW - to.y) : 0;
  const moved = new Map([...boxes].map(([id, box]) => [id, box.y >= to.y ? { ...box, y: box.y + lacking } : box]));
  return { spot: freeSpot({ x: to.x, y: (from.y + to.y + lacking) / 2 }, moved), moved };
}

/** Draws an edge between nodes that may stand anywhere. `twin` counts the earlier edges between the same two. */
export function routeByHand(edge: GraphEdge, from: Box, to: Box, twin: number, obstacles: Box[]): Route {
  const label = labelRoom(edge) ?? NO_SIZE;
  const apart = Math.abs(to.x - from.x) - from.width > 2 * HEAD;
  if (edge.kind === "loop" || from === to || (to.y < from.y && !apart)) {
    const { route, room } = routeBack(from, to, label, obstacles);
    obstacles.push(room);
    return route;
  }
  const start = { x: centreOf(from).x, y: from.y + from.height };
  const end = { x: centreOf(to).x, y: to.y - HEAD };
  const middle = { x: (start.x + end.x) / 2 + twin * 110, y: (start.y + end.y) / 2 };
  if (apart && end.y < start.y + LABEL_ROW) {
    const route = routeAcross(from, to, twin * 12);
    const covered = [from, to].some((box) => overlap(box, boxAround(route.label, label)));
    const y = covered ? Math.min(from.y, to.y) - (twin + 0.7) * LABEL_ROW : route.label.y + twin * 12;
    return { ...route, label: { x: route.label.x, y } };
  }
  const between = obstacles.filter(
    (box) => box.y > start.y && box.y + box.height < end.y && box.x < middle.x && middle.x < box.x + box.width,
  );
  if (between.length === 0) return routeDown(from, to, twin ? [middle] : [], middle);
  const x = Math.min(...between.map((box) => box.x)) - COLUMN_GAP / 2 - label.width / 2 - twin * 24;
  const top = Math.min(...between.map((box) => box.y));
  const bottom = Math.max(...between.map((box) => box.y + box.height));
  return routeDown(
    from,
    to,
    [
      { x, y: top },
      { x, y: bottom },
    ],
    { x, y: (top + bottom) / 2 },
  );
}
