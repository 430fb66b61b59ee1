import { expect, test } from "vitest";
import type { Graph, GraphEdge } from "../api/types";
import { type Box, boxAround, NO_SIZE, overlap } from "./geometry";
import { labelRoom } from "./labels";
import { layOut } from "./layout";
import { boxAt, makeRoom, placeByHand, routeByHand } from "./placing";

const graphOf = (names: string, ...edges: string[]): Graph => ({
  nodes: [...names].map((id) => ({ id, kind: "run", line: 1 })),
  edges: edges.map((id) => ({ id, from: id.charAt(0), to: id.charAt(2), kind: "needs" })),
});

const anyOverlap = (boxes: Box[]) => boxes.some((a) => boxes.some((b) => a !== b && overlap(a, b)));

test("a draft is laid out even if it is empty, has cycles or names a node that is not there", () => {
  expect(layOut(graphOf("")).boxes.size).toBe(0);
  const { boxes, routes } = layOut(graphOf("abc", "a>b", "b>c", "c>a", "b>b", "x>a"));
  expect(boxes.size).toBe(3);
  expect([...routes.keys()].sort()).toEqual(["a>b", "b>b", "b>c", "c>a"]);
});

test("nodes with no place go under what leads to them, and cover no other", () => {
  const graph = graphOf("abc", "a>b", "a>c");
  const boxes = placeByHand(graph, { a: { x: 900, y: 900 }, gone: { x: 0, y: 0 } }, layOut(graph).boxes);
  expect([...boxes.keys()]).toEqual(["a", "b", "c"]);
  expect(boxes.get("b")?.x).toBe(900);
  expect(anyOverlap([...boxes.values()])).toBe(false);
});

test("a node that is inserted on a short edge pushes the rest down", () => {
  const { boxes } = layOut(graphOf("abc", "a>b", "b>c"));
  const { spot, moved } = makeRoom(boxes.get("a") as Box, boxes.get("b") as Box, boxes);
  expect(moved.get("a")).toEqual(boxes.get("a"));
  expect(spot.x).toBe(boxes.get("a")?.x);
  expect(anyOverlap([spot, ...moved.values()])).toBe(false);
});

test.each([
  ["close beside it", 260, 0],
  ["far to its left", -600, 10],
  ["beside it and higher", 260, -60],
  ["right above it", 0, -120],
])("the label of an edge to a node %s is covered by neither", (_, x, y) => {
  const edge: GraphEdge = { id: "a>b#1", from: "a", to: "b", kind: "transition", when: "inputs.ready" };
  const [from, to] = [boxAt({ x: 0, y: 0 }), boxAt({ x, y })];
  const { label } = routeByHand(edge, from, to, 0, [from, to]);
  expect(anyOverlap([from, to, boxAround(label, labelRoom(edge) ?? NO_SIZE)])).toBe(false);
});
