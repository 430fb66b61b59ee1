import { createContext, use } from "react";
import { projectsQuery } from "../../api/listQueries";
import { queryClient } from "../../api/queryClient";
import type { NodeKind, Operation, Positions } from "../../api/types";
import { COLUMN_GAP, type Point } from "../../graph/geometry";
import { type Boxes, freeSpot, makeRoom, ROW, toPositions } from "../../graph/placing";
import { type Editor, graphOf } from "../draft/context";
import { transitionId } from "../draft/identity";
import { Store } from "../draft/store";
import { isMap, valueAt } from "../draft/values";
import { CONTROLS } from "../forms/focus";
import { type Link, links, starters } from "./vocabulary";

export interface BoardState {
  /** Nodes that this tab is moving, until the server has their new places. */
  held?: Positions;
  /** What the pointer carries, and where on the screen it is. */
  carried?: { at: Point } & ({ kind: NodeKind } | { from: string; link: Link });
  /** The node or edge that a drop would land on. */
  target?: string;
}

/** Turns what people do on the canvas into operations. */
export class Board extends Store<BoardState> {
  /** Where the nodes rest, which the canvas keeps current. */
  scene = { boxes: new Map() as Boxes, byHand: false };
  /** What the last answer selected, which is not a choice of the person's. */
  private made: string[] = [];

  constructor(private readonly editor: Editor) {
    super({});
  }

  private get draft() {
    return this.editor.session.state.draft;
  }

  private get selection() {
    return this.editor.view.state.selection;
  }

  private edge(id: string | undefined) {
    return graphOf(this.draft).edges.find((edge) => edge.id === id);
  }

  /** Nodes with no stored place would shift as soon as another has one, so they are pinned with it. */
  private get unpinned() {
    return toPositions([...this.scene.boxes].filter(([id]) => !Object.hasOwn(this.draft?.positions ?? {}, id)));
  }

  /** An answer must not take the keys from a person who has chosen something else, or entered a field, meanwhile. */
  private watchPerson() {
    // An insertion gives the selected transition another target, and so its edge another id.
    const chosen = () => [
      ...this.selection.nodes,
      ...this.selection.edges.map((id) => transitionId(this.draft, id) ?? id),
    ];
    const [before, focused] = [chosen(), document.activeElement];
    return () => {
      const known = new Set([...before, ...this.made]);
      const typing = document.activeElement !== focused && document.activeElement?.matches(CONTROLS);
      return !typing && chosen().every((id) => known.has(id));
    };
  }

  private async create(operation: Operation) {
    const stayed = this.watchPerson();
    const made = (await this.editor.session.edit(operation))?.nodes;
    if (!made?.length || !stayed()) return;
    this.made = made;
    this.editor.view.goTo(made);
  }

  private async createNode(kind: NodeKind, place: Partial<Operation>) {
    // A merge starts out into the tracked branch, where that can be learned.
    const projects =
      kind === "merge" || kind === "pull_request"
        ? await queryClient.ensureQueryData(projectsQuery).catch(() => [])
        : [];
    const branch = projects.find(({ name }) => name === this.editor.session.at.project)?.branch;
    return this.create({ ...place, op: "add", ...starters[kind], ...(branch && { value: { [kind]: branch } }) });
  }

  /** Adds a node on the selected edge, or after the selected node. */
  add(kind: NodeKind) {
    const { nodes, edges } = this.selection;
    return edges[0] && nodes.length === 0 ? this.insert(kind, edges[0]) : this.addAfter(kind, nodes.at(-1));
  }

  addAfter(kind: NodeKind, from: string | undefined) {
    const source = this.scene.boxes.get(from ?? "");
    const position =
      source && this.scene.byHand ? freeSpot({ x: source.x, y: source.y + ROW }, this.scene.boxes) : undefined;
    return this.createNode(kind, { from, position: position && { x: position.x, y: position.y } });
  }

  addAt(kind: NodeKind, { x, y }: Point) {
    const position = { x: Math.round(x), y: Math.round(y) };
    return this.createNode(kind, { position, positions: this.unpinned });
  }

  insert(kind: NodeKind, id: string) {
    const { boxes, byHand } = this.scene;
    const [from, to] = [boxes.get(this.edge(id)?.from ?? ""), boxes.get(this.edge(id)?.to ?? "")];
    const room = byHand && from && to && makeRoom(from, to, boxes);
    const places = room && {
      position: { x: room.spot.x, y: Math.round(room.spot.y) },
      positions: toPositions(room.moved),
    };
    return this.createNode(kind, { edge: id, ...places });
  }

  /** Draws an edge, and opens its form if there is anything to fill in. */
  async connect(from: string, to: string, link: Link) {
    const before = new Set(graphOf(this.draft).edges.map(({ id }) => id));
    const stayed = this.watchPerson();
    await this.editor.session.apply({ op: "connect", from, to, ...links[link].how });
    const made = graphOf(this.draft).edges.find((edge) => edge.from === from && edge.to === to && !before.has(edge.id));
    if (!made || made.kind === "needs" || !stayed()) return;
    this.editor.view.select([], [made.id]);
    if (link === "condition") this.editor.view.set({ field: { key: "when" } });
  }

  hold(positions: Positions) {
    const held = { ...this.state.held, ...positions };
    this.set({ held });
    this.editor.session.share({ dragging: held });
  }

  /** Puts down the nodes that are held. With `onEdge`, that edge is led through the node, in the same step. */
  async drop(onEdge?: { node: string; edge: string }) {
    const { held } = this.state;
    if (!held) return;
    const positions = { ...this.unpinned, ...held };
    await this.editor.session.edit(
      onEdge ? { op: "insert", from: onEdge.node, edge: onEdge.edge, positions } : { op: "move", positions },
    );
    // Another move may have begun meanwhile.
    if (this.state.held !== held) return;
    this.set({ held: undefined });
    this.editor.session.share({ dragging: undefined });
  }

  nudge(by: Point) {
    if (this.selection.nodes.length === 0) return;
    this.hold(this.shifted(this.selection.nodes, by));
    void this.drop();
  }

  private shifted(nodes: string[], by: Point) {
    const held = new Map(Object.entries(this.state.held ?? {}));
    return toPositions(
      nodes.flatMap((id): [string, Point][] => {
        const at = held.get(id) ?? this.scene.boxes.get(id);
        return at ? [[id, { x: at.x + by.x, y: at.y + by.y }]] : [];
      }),
    );
  }

  /** Where copies go, if people have placed the nodes: in the same shape, clear of the others. */
  private placesForCopies(nodes: string[]) {
    const originals = nodes.flatMap((id) => this.scene.boxes.get(id) ?? []);
    if (!this.scene.byHand || originals.length === 0) return undefined;
    const x = Math.max(...originals.map((box) => freeSpot(box, this.scene.boxes).x - box.x));
    return this.shifted(nodes, { x, y: COLUMN_GAP });
  }

  duplicate() {
    const { nodes } = this.selection;
    if (nodes.length > 0) void this.create({ op: "duplicate", nodes, positions: this.placesForCopies(nodes) });
  }

  /** The selected nodes by name, as JSON, which any workflow can take. */
  copy(): string | undefined {
    const entries = this.selection.nodes.map((id) => [id, valueAt(this.draft?.value, ["nodes", id])]);
    return entries.length > 0 ? JSON.stringify(Object.fromEntries(entries), null, 2) : undefined;
  }

  paste(text: string) {
    void this.create({ op: "paste", text, positions: this.placesForCopies(namesIn(text)) });
  }

  async remove() {
    const { nodes, edges } = this.selection;
    if (nodes.length + edges.length === 0) return;
    const before = graphOf(this.draft).edges.find(
      ({ id, from, to }) => (edges.includes(id) || nodes.includes(to)) && !nodes.includes(from),
    );
    const stayed = this.watchPerson();
    if (!(await this.editor.session.edit({ op: "remove", nodes, edges })) || !stayed()) return;
    this.editor.view.set({ selection: { nodes: [], edges: [] }, reveal: { node: before?.from } });
  }

  arrange() {
    void this.editor.session.edit({ op: "arrange" });
  }
}

function namesIn(text: string): string[] {
  try {
    const nodes: unknown = JSON.parse(text);
    return isMap(nodes) ? Object.keys(nodes) : [];
  } catch {
    // It is YAML, from elsewhere, so there are no originals to stand beside.
    return [];
  }
}

export const BoardContext = createContext<Board | null>(null);

export const useBoard = () => use(BoardContext) as Board;
