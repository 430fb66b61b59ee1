import { replaceEqualDeep } from "@tanstack/react-query";
import type { FileAddress } from "../../api/fileQueries";
import { freshKey } from "../../api/freshKey";
import type { Abilities, Draft, EditorMessage, Operation, Presence, Reply } from "../../api/types";
import { address } from "../../app/paths";
import { watch } from "../../live/connection";
import type { Send } from "../../live/socket";
import { notifyFailure } from "../../ui/notify";
import { textExtensions } from "../text/extensions";
import { FieldEdits } from "./FieldEdits";
import { idsFor } from "./identity";
import { SharedText } from "./SharedText";
import { Store } from "./store";

export interface DraftState {
  connected: boolean;
  draft?: Draft;
  /** The other tabs that have the draft open. */
  others: Presence[];
  can: Abilities;
  /** How many operations wait for their reply. */
  waiting: number;
  /** Whether the YAML has typing that the server does not. */
  typing: boolean;
  /** The same for the fields of forms, but for what was refused. */
  filling: boolean;
  /** Why the server will not take what was typed. */
  refusal?: string;
}

const PRESENCE_MS = 60;
const AWAY = "The server is unreachable, so this was not changed. What you type is kept.";
const CUT_OFF = "The connection broke before the server answered. Once it is back, check whether this was changed.";

function clientName() {
  const name = sessionStorage.getItem("editor-client") ?? freshKey();
  sessionStorage.setItem("editor-client", name);
  return name;
}

/** Returns the typing that was kept when the page was left. It is removed, or a duplicate of the tab would send it again. */
function takeKept<Typing>(key: string): Typing[] {
  const kept = sessionStorage.getItem(key);
  sessionStorage.removeItem(key);
  return JSON.parse(kept ?? "[]");
}

/** One tab's connection to the shared draft of a file. */
export class DraftSession extends Store<DraftState> {
  readonly text: SharedText;
  readonly fields: FieldEdits;
  readonly client = clientName();
  private readonly replies = new Map<number, (reply?: Reply) => void>();
  private readonly storageKeys: { text: string; fields: string };
  private send?: Send;
  private lastId = 0;
  private presence: Presence = {};
  private presenceTimer?: ReturnType<typeof setTimeout>;

  constructor(readonly at: FileAddress) {
    super({
      connected: false,
      others: [],
      can: { undo: false, redo: false },
      waiting: 0,
      typing: false,
      filling: false,
    });
    this.storageKeys = {
      text: `editor-unsent:${at.project}:${at.file}`,
      fields: `editor-fields:${at.project}:${at.file}`,
    };
    this.text = new SharedText(
      {
        client: this.client,
        request: (operation) => this.request(operation),
        onStatus: (typing, refusal) => this.set({ typing, refusal }),
      },
      textExtensions(this),
      takeKept(this.storageKeys.text),
    );
    this.fields = new FieldEdits(
      {
        draft: () => (this.state.connected ? this.state.draft : undefined),
        request: (operation) => this.request(operation),
      },
      takeKept(this.storageKeys.fields),
    );
    this.fields.subscribe(() => this.set({ filling: this.fields.state.edits.some(({ refusal }) => !refusal) }));
    this.fields.flush();
  }

  /** Connects, and returns the function that leaves. */
  open() {
    const { project, file } = this.at;
    const path = address(["api", "v1", "projects", project, "draft", "socket"], { file, client: this.client });
    const close = watch<EditorMessage>(
      () => path,
      (message, send) => this.receive(message, send),
      () => this.drop(),
    );
    const keep = () => {
      this.fields.flush();
      sessionStorage.setItem(this.storageKeys.text, JSON.stringify(this.text.unsent));
      sessionStorage.setItem(this.storageKeys.fields, JSON.stringify(this.fields.state.edits));
    };
    addEventListener("pagehide", keep);
    const leave = async () => {
      keep();
      // The last keys can still be on their way when the person goes to another page of the app.
      await this.typingSent();
      removeEventListener("pagehide", keep);
      keep();
      close();
      this.drop();
      this.text.view.destroy();
    };
    return () => void leave();
  }

  /** Resolves once the server has all that was typed, or cannot take it just now. */
  typingSent() {
    this.fields.flush();
    return this.until(({ connected, typing, refusal, filling, draft }) => {
      const textIsDone = !typing || refusal !== undefined;
      const fieldsAreDone = !filling || Boolean(draft?.broken);
      return !connected || (textIsDone && fieldsAreDone);
    });
  }

  /** Sends an operation after all that was typed before it, and throws the server's words if it is refused. */
  async apply(operation: Operation): Promise<Reply> {
    const ids = idsFor(operation, this.state.draft);
    await this.typingSent();
    if (!this.send) throw new Error(AWAY);
    const reply = await this.request({ ...operation, ids });
    if (!reply || reply.error) throw new Error(reply?.error ?? CUT_OFF);
    return reply;
  }

  /** As apply, but a refusal is shown, and resolves with nothing. */
  edit(operation: Operation): Promise<Reply | undefined> {
    return this.apply(operation).catch((error) => void notifyFailure(error));
  }

  /** Resolves with the draft's version once the server has everything. */
  async flush(): Promise<number> {
    await this.typingSent();
    await this.until(({ waiting }) => waiting === 0);
    const { connected, refusal, draft } = this.state;
    if (!connected || refusal || !draft) throw new Error(refusal ?? "The server is unreachable.");
    return draft.version;
  }

  /** Tells the others what this tab is doing, a few times a second at most. */
  share(changes: Presence) {
    this.presence = { ...this.presence, ...changes };
    this.presenceTimer ??= setTimeout(() => {
      this.presenceTimer = undefined;
      this.send?.({ presence: this.presence });
    }, PRESENCE_MS);
  }

  private request(operation: Operation) {
    return new Promise<Reply | undefined>((resolve) => {
      if (!this.send) return resolve(undefined);
      const id = ++this.lastId;
      this.replies.set(id, resolve);
      this.send({ id, operation });
      this.set({ waiting: this.replies.size });
    });
  }

  private receive({ text, updates, draft, people, can, reply }: EditorMessage, send: Send) {
    this.send = send;
    if (text !== undefined && draft) {
      void this.text.reset(text, draft.version);
      this.share({});
    }
    if (updates?.length) this.text.receive(updates);
    if (reply) {
      this.replies.get(reply.id)?.(reply);
      this.replies.delete(reply.id);
    }
    const { state } = this;
    // Parts that did not change keep their identity, so nothing that shows them is drawn again.
    this.set({
      connected: true,
      waiting: this.replies.size,
      draft: replaceEqualDeep(state.draft, draft ?? state.draft),
      can: replaceEqualDeep(state.can, can ?? state.can),
      others: replaceEqualDeep(state.others, people?.filter(({ client }) => client !== this.client) ?? state.others),
    });
    this.fields.sendDue();
    return true;
  }

  private drop() {
    this.send = undefined;
    for (const resolve of this.replies.values()) resolve();
    this.replies.clear();
    this.set({ connected: false, waiting: 0, others: [] });
  }
}
