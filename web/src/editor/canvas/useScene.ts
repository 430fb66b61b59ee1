import { useMemo, useState } from "react";
import type { Graph, Positions } from "../../api/types";
import { layOut } from "../../graph/layout";
import { type KnownRoutes, layOutByHand, routeAll } from "../../graph/layoutByHand";
import { boxAt } from "../../graph/placing";
import { useDraft, useLink } from "../draft/context";

/** Where everything stands: `resting` as the draft has it, and `boxes` and `routes` with what is being dragged. */
export function useScene(graph: Graph, held: Positions | undefined) {
  const positions = useDraft((draft) => draft.positions);
  const others = useLink((link) => link.others);
  const [known] = useState<KnownRoutes>(() => new Map());
  const names = useMemo(() => graph.nodes.map(({ id }) => id).join("\n"), [graph.nodes]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: only names and edges shape a layout, and most edits change neither
  const outline = useMemo(() => graph, [names, graph.edges]);
  const automatic = useMemo(() => layOut(outline), [outline]);

  const resting = useMemo(
    () => layOutByHand(outline, positions, automatic, known),
    [outline, automatic, positions, known],
  );

  const live = useMemo(() => {
    const moving = new Map(
      [...others.map(({ dragging }) => dragging), held].flatMap((some) => Object.entries(some ?? {})),
    );
    if (moving.size === 0) return resting;
    const boxes = new Map(resting.boxes);
    for (const [id, point] of moving) if (boxes.has(id)) boxes.set(id, boxAt(point));
    // Other edges stay put: one that fled from a dragged node could never have it dropped on it.
    const attached = outline.edges.filter(({ from, to }) => moving.has(from) || moving.has(to));
    const routes = new Map(resting.routes);
    for (const [id, route] of routeAll(attached, boxes, [...boxes.values()], automatic)) routes.set(id, route);
    return { boxes, routes };
  }, [resting, others, held, outline, automatic]);

  return { outline, resting, boxes: live.boxes, routes: live.routes, byHand: resting !== automatic };
}
