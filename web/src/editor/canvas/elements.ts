import type { Edge, Node } from "@xyflow/react";
import { useMemo, useState } from "react";
import type { Forecast, Graph, GraphEdge, NodeKind, Presence } from "../../api/types";
import { cardShape, reuser } from "../../graph/elements";
import { aboutNode } from "../../graph/kinds";
import type { Boxes } from "../../graph/placing";
import type { Route } from "../../graph/routes";
import { useDraft, useLink, useView } from "../draft/context";
import { useStore } from "../draft/store";
import { startsWith, transitionPath } from "../draft/values";
import { useBoard } from "./Board";
import { breachedBy } from "./breaches";

type Shared = { selected: boolean; targeted: boolean; breached: boolean; people?: string };

// Plain values only, so that a node whose line in the file has shifted is not drawn again.
export type DraftNode = Node<
  Shared & {
    x: number;
    y: number;
    kind: NodeKind;
    about: string;
    mistakes: number;
    tabStop: boolean;
    effect?: Forecast["effect"];
  },
  "card"
>;
export type DraftEdge = Edge<Shared & { edge: GraphEdge; route: Route; mistaken: boolean }, "routed">;

/** Who else has each node or edge selected. */
function watchers(others: Presence[], what: "nodes" | "edges") {
  const names = new Map<string, string>();
  for (const { person, ...chosen } of others)
    for (const id of chosen[what] ?? []) names.set(id, [names.get(id), person].filter(Boolean).join(", "));
  return names;
}

export function useElements(graph: Graph, boxes: Boxes, routes: Map<string, Route>) {
  const [reuse] = useState(() => ({ node: reuser<DraftNode>(), edge: reuser<DraftEdge>() }));
  const selection = useView((view) => view.selection);
  const verdicts = useView((view) => view.verdicts);
  const diagnostics = useDraft((draft) => draft.diagnostics);
  const breaches = useDraft((draft) => draft.breaches);
  const breached = useMemo(() => breachedBy(breaches), [breaches]);
  const others = useLink((link) => link.others);
  const target = useStore(useBoard(), (board) => board.target);
  const abouts = useMemo(() => graph.nodes.map(aboutNode), [graph.nodes]);

  const nodes = useMemo(() => {
    const selected = new Set(selection.nodes);
    const people = watchers(others, "nodes");
    const mistakes = new Map<string | undefined, number>();
    for (const { path } of diagnostics)
      if (path[0] === "nodes") mistakes.set(path[1], (mistakes.get(path[1]) ?? 0) + 1);
    const tabStop = selection.nodes.at(-1) ?? graph.nodes[0]?.id;
    return graph.nodes.map(({ id, kind }, index) => {
      const { x = 0, y = 0 } = boxes.get(id) ?? {};
      const verdict = verdicts?.get(id);
      const data = {
        x,
        y,
        kind,
        about: verdict?.rule || (abouts[index] ?? ""),
        effect: verdict?.effect,
        mistakes: mistakes.get(id) ?? 0,
        breached: breached.nodes.has(id),
        selected: selected.has(id),
        targeted: id === target,
        people: people.get(id),
        tabStop: id === tabStop,
      };
      return reuse.node({ ...cardShape, id, position: { x, y }, selected: data.selected, data });
    });
  }, [graph.nodes, abouts, boxes, selection.nodes, verdicts, diagnostics, breached, others, target, reuse]);

  const edges = useMemo(() => {
    const people = watchers(others, "edges");
    return graph.edges.flatMap((edge) => {
      const { id, from, to } = edge;
      const route = routes.get(id);
      if (!route) return [];
      const own = diagnostics.length > 0 && transitionPath(edge);
      const data = {
        edge,
        route,
        mistaken: !!own && diagnostics.some(({ path }) => startsWith(path, own)),
        breached: breached.hasEdge(edge),
        selected: selection.edges.includes(id),
        targeted: id === target,
        people: people.get(id),
      };
      return reuse.edge({ type: "routed", id, source: from, target: to, selectable: false, zIndex: -1, data });
    });
  }, [graph.edges, routes, selection.edges, diagnostics, breached, others, target, reuse]);

  return { nodes, edges };
}
