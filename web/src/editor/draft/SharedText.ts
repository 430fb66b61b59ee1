import { collab, getSyncedVersion, receiveUpdates, sendableUpdates } from "@codemirror/collab";
import { ChangeSet, EditorState, type Extension, Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { freshKey } from "../../api/freshKey";
import type { Operation, Reply, TextChange, TextUpdate } from "../../api/types";

/** What was typed, and the text that it was typed on. */
export interface Unsent {
  base: string;
  text: string;
  /** The server merges it only once, however often it is sent. */
  key?: string;
}

interface Link {
  client: string;
  /** Resolves with nothing if the connection is down, or breaks first. */
  request: (operation: Operation) => Promise<Reply | undefined>;
  /** Told whether typing is on its way, and why the server would not take it. */
  onStatus: (typing: boolean, refusal?: string) => void;
}

function listChanges(changes: ChangeSet): TextChange[] {
  const list: TextChange[] = [];
  changes.iterChanges((from, to, _from, _to, insert) => list.push({ from, to, insert: insert.toString() }));
  return list;
}

/** A draft's text, kept in step with the server's. Its view lives on while no pane shows it. */
export class SharedText {
  readonly view: EditorView;
  private synced = Text.empty;
  /** The batch that has had no reply: the text that it was typed on, and the text that it leads to. */
  private sent?: { key: string; base: Text; text: Text };
  private inFlight = false;
  private staleAt?: number;

  constructor(
    private readonly link: Link,
    private readonly extensions: Extension,
    /** Typing from before a break, which waits to be merged. */
    private held: Unsent[],
  ) {
    this.view = new EditorView({ extensions });
  }

  /** Everything typed that the server may not have. */
  get unsent(): Unsent[] {
    const unsent = [...this.held];
    let base = this.synced.toString();
    // Only the server knows whether it took a batch that has had no answer of any kind, so that batch keeps its key.
    if (this.sent?.base === this.synced) {
      unsent.push({ key: this.sent.key, base, text: this.sent.text.toString() });
      base = this.sent.text.toString();
    }
    unsent.push({ key: freshKey(), base, text: this.view.state.doc.toString() });
    return unsent.filter((typed) => typed.base !== typed.text);
  }

  /** Starts again from the text that a new connection begins with. */
  async reset(text: string, version: number) {
    this.held = this.unsent;
    const { head } = this.view.state.selection.main;
    const placeCursor = () => this.view.dispatch({ selection: { anchor: Math.min(head, this.view.state.doc.length) } });
    const pushing = EditorView.updateListener.of(({ docChanged }) => docChanged && void this.push());
    const extensions = [collab({ startVersion: version, clientID: this.link.client }), pushing, this.extensions];
    this.view.setState(EditorState.create({ doc: text, extensions }));
    this.synced = this.view.state.doc;
    this.sent = this.staleAt = undefined;
    placeCursor();

    for (const unsent of this.held) {
      this.link.onStatus(true);
      const reply = await this.link.request({ op: "merge", ...unsent });
      if (!reply) return;
      if (reply.error) return this.link.onStatus(true, reply.error);
      this.held = this.held.filter((other) => other !== unsent);
      if (this.view.state.doc.toString() === unsent.text) placeCursor();
    }
    void this.push();
  }

  receive(updates: TextUpdate[]) {
    const received = updates.map(({ client, changes: list }) => {
      const changes = ChangeSet.of(list, this.synced.length);
      this.synced = changes.apply(this.synced);
      // A duplicated tab has this one's name, but what it types is no answer to anything here.
      return { changes, clientID: (this.inFlight && client) || "server" };
    });
    this.view.dispatch(receiveUpdates(this.view.state, received));
    void this.push();
  }

  private async push() {
    if (this.inFlight) return;
    const { state } = this.view;
    const updates = sendableUpdates(state).map(({ changes }) => listChanges(changes));
    const version = getSyncedVersion(state);
    this.link.onStatus(updates.length > 0 || this.held.length > 0);
    if (updates.length === 0 || version === this.staleAt) return;

    // After a break, the batch that had no reply waits for the new connection.
    if (this.sent) return;

    this.inFlight = true;
    const key = freshKey();
    this.sent = { key, base: this.synced, text: state.doc };
    const reply = await this.link.request({ op: "text", key, version, updates });
    this.inFlight = false;
    if (!reply) return;
    this.sent = undefined;
    if (reply.error && reply.error !== "stale") this.link.onStatus(true, reply.error);
    else {
      if (reply.error) this.staleAt = version;
      void this.push();
    }
  }
}
