import type { NodeChangeset } from "@xyflow/react";
import { type MouseEvent, useCallback } from "react";
import { toPositions } from "../../graph/placing";
import { graphOf, useEditor } from "../draft/context";
import { useBoard } from "./Board";
import { foundAt } from "./carry";
import type { DraftEdge, DraftNode } from "./elements";

/** Handlers that keep their identity, since React Flow hands them to every node and edge. */
export function usePointer() {
  const { session, view } = useEditor();
  const board = useBoard();
  const onNodesChange = useCallback(
    (changes: NodeChangeset<DraftNode>) => {
      const moves = changes
        .getByType("position")
        .flatMap(({ id, position, dragging }) => (position && dragging ? [[id, position] as const] : []));
      if (moves.length > 0) board.hold(toPositions(moves));
      const toggles = changes.getByType("select");
      if (toggles.length === 0) return;
      const nodes = new Set(view.state.selection.nodes);
      for (const { id, selected } of toggles) nodes[selected ? "add" : "delete"](id);
      view.select([...nodes]);
    },
    [board, view],
  );
  const onNodeDrag = useCallback(
    (event: globalThis.MouseEvent | TouchEvent, { id }: DraftNode, dragged: DraftNode[]) => {
      const { edges } = graphOf(session.state.draft);
      // Only a node that stands alone can be led into an edge: any other would be rewired by accident.
      if (!("clientX" in event) || dragged.length > 1 || edges.some(({ from, to }) => from === id || to === id)) return;
      const found = foundAt({ x: event.clientX, y: event.clientY }, "edge");
      board.set({ target: edges.find((edge) => edge.id === found && edge.kind !== "loop")?.id });
    },
    [board, session],
  );
  const onNodeDragStop = useCallback(
    (_: unknown, { id }: DraftNode) => {
      const { target } = board.state;
      board.set({ target: undefined });
      void board.drop(target ? { node: id, edge: target } : undefined);
    },
    [board],
  );
  const onEdgeClick = useCallback(
    ({ shiftKey }: MouseEvent, { id }: DraftEdge) => {
      const { nodes, edges } = view.state.selection;
      view.set({
        selection: shiftKey ? { nodes, edges: [...new Set([...edges, id])] } : { nodes: [], edges: [id] },
        reveal: {},
      });
    },
    [view],
  );
  const onNodeDoubleClick = useCallback(() => view.set({ dialog: "rename" }), [view]);
  const onPaneClick = useCallback(() => view.goTo([]), [view]);
  return { onNodesChange, onNodeDrag, onNodeDragStop, onEdgeClick, onNodeDoubleClick, onPaneClick };
}
