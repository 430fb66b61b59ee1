import { notify } from "../../ui/notify";
import { isTypingInForm } from "../forms/focus";
import type { Editor } from "./context";
import { followEdge, followNode } from "./identity";

/** Keeps the selection on the same nodes and edges as the draft changes. It acts before React draws, so their form stays open. */
export function followSelection({ session, view }: Editor) {
  let seen = session.state.draft;
  session.subscribe(() => {
    const before = seen;
    const after = session.state.draft;
    seen = after;
    if (!before || !after || before === after) return;

    const { selection } = view.state;
    const nodes = selection.nodes.flatMap((name) => followNode(before, after, name) ?? []);
    const edges = selection.edges.flatMap((id) => followEdge(before, after, id) ?? []);
    if (JSON.stringify([nodes, edges]) === JSON.stringify([selection.nodes, selection.edges])) return;
    view.select(nodes, edges);

    if (nodes.length + edges.length === selection.nodes.length + selection.edges.length) return;
    if (view.state.dialog === "rename" || view.state.dialog === "connect") {
      view.closeDialog();
      notify(`The node ${selection.nodes.at(-1)} has been deleted.`);
    } else if (isTypingInForm()) {
      notify(
        `The ${selection.nodes[0] ? `node ${selection.nodes[0]}` : "edge"} that you were editing has been deleted.`,
      );
    } else {
      // A card or a form that goes takes the focus with it, and the keys would stop working.
      requestAnimationFrame(() => document.activeElement === document.body && view.set({ reveal: {} }));
    }
  });
}
