import { createContext, use } from "react";
import type { Draft, Forecast, Graph, Mode } from "../../api/types";
import type { DraftSession, DraftState } from "./DraftSession";
import { Store, useStore } from "./store";

export interface Selection {
  nodes: string[];
  edges: string[];
}

/** What a person has entered in the commit dialog. It stays when the dialog closes, until the commit is made. */
export interface CommitChoices {
  message?: string;
  target?: "tracked" | "proposal" | "new";
  newBranch?: string;
}

/** What this tab looks at. None of it is part of the draft. */
export interface ViewState {
  selection: Selection;
  /** Asks the canvas to show a node, and to take the focus. */
  reveal?: { node?: string };
  /** Asks the form to take the focus, in the field of some key. */
  field?: { key?: string };
  /** Asks the YAML pane to show a line. */
  line?: { number: number };
  yaml: boolean;
  /** The mode that verdicts are shown for. */
  mode?: Mode | "own";
  verdicts?: Map<string, Forecast>;
  commit?: CommitChoices;
  /** The commit that this tab made last, which is no news to it. */
  ownCommit?: string;
  /** The id of the draft's event that needs no notice. */
  seenEvent?: string;
  /** The person wants a new file in the place of one that was renamed or deleted. */
  startsAfresh?: boolean;
  dialog?: "commit" | "try" | "connect" | "rename" | "rename-file" | "copy-file" | "discard";
}

export class View extends Store<ViewState> {
  constructor() {
    super({ selection: { nodes: [], edges: [] }, yaml: false });
  }

  select(nodes: string[], edges: string[] = []) {
    this.set({ selection: { nodes, edges } });
  }

  /** Selects nodes, and moves the view and the focus to the last of them. */
  goTo(nodes: string[]) {
    this.set({ selection: { nodes, edges: [] }, reveal: { node: nodes.at(-1) } });
  }

  showLine(number: number) {
    this.set({ yaml: true, line: { number } });
  }

  choose(choices: CommitChoices) {
    this.set({ commit: { ...this.state.commit, ...choices } });
  }

  closeDialog = () => this.set({ dialog: undefined });
}

export interface Editor {
  session: DraftSession;
  view: View;
}

/** It is provided only once the draft has arrived. */
export const EditorContext = createContext<Editor | null>(null);

export const useEditor = () => use(EditorContext) as Editor;

export const useLink = <Part>(read: (state: DraftState) => Part) => useStore(useEditor().session, read);

export const useDraft = <Part>(read: (draft: Draft) => Part) => useLink(({ draft }) => read(draft as Draft));

export const useView = <Part>(read: (state: ViewState) => Part) => useStore(useEditor().view, read);

/** Whether the draft has a canvas and forms. The graph of an agent-spine file is not what its text says, so it has none. */
export const isDrawn = (draft: Draft) => draft.kind === "workflow" && !draft.foreign;

const NO_GRAPH: Graph = { nodes: [], edges: [] };

export const graphOf = (draft: Draft | undefined) => draft?.graph ?? NO_GRAPH;
