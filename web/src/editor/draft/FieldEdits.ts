import { freshKey } from "../../api/freshKey";
import type { Draft, Operation, Reply } from "../../api/types";
import { type Address, pathOf } from "./identity";
import { Store } from "./store";
import { type Path, valueAt } from "./values";

/** What a person has typed in a field, from the first key until the server has it. */
export interface FieldEdit {
  id: string;
  address: Address;
  /** Names the field for a person who no longer has its form open. */
  label: string;
  /** The value that the text was typed over. The server merges the change from it, not the text as a whole. */
  was: unknown;
  text: string;
  /** What the text stands for. Undefined takes the key out. */
  value: unknown;
  /** The person has paused or left the field, so the edit is to be sent. */
  due: boolean;
  /** The operation that waits for its reply. It is sent again if the connection breaks first. */
  sent?: { operation: Operation; text: string };
  refusal?: string;
}

interface Link {
  /** The draft, while the server can be reached. */
  draft: () => Draft | undefined;
  /** Resolves with nothing if the connection breaks first. */
  request: (operation: Operation) => Promise<Reply | undefined>;
}

type Typed = Pick<FieldEdit, "address" | "label" | "was" | "text" | "value">;

const PAUSE_MS = 250;
// An empty field is mostly on its way to another value, and nobody else should see or commit it meanwhile.
const EMPTY_PAUSE_MS = 2500;

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** The edits of one tab's fields. They outlive the forms that they were typed in, and the connection. */
export class FieldEdits extends Store<{ edits: FieldEdit[] }> {
  private readonly inFlight = new Set<string>();
  private timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly link: Link,
    kept: FieldEdit[],
  ) {
    super({ edits: kept });
  }

  /** Finds the edit of the field that is now at a path, or of the empty row that adds an item. */
  find(draft: Draft | undefined, path: Path, adds?: string) {
    return this.state.edits.find(({ address }) =>
      adds ? address.adds === adds : isSame(pathOf(draft?.ids, address), path),
    );
  }

  /** Takes a field's new text. `earlier` is the edit that the field already has. */
  type(earlier: FieldEdit | undefined, typed: Typed) {
    if (earlier) {
      this.change(earlier.id, { text: typed.text, value: typed.value, due: false, refusal: undefined });
    } else {
      this.set({ edits: [...this.state.edits, { ...typed, id: freshKey(), due: false }] });
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(this.flush, typed.text === "" ? EMPTY_PAUSE_MS : PAUSE_MS);
  }

  /** Sends everything as soon as it can be sent. */
  flush = () => {
    clearTimeout(this.timer);
    if (this.state.edits.length === 0) return;
    this.set({ edits: this.state.edits.map((edit) => ({ ...edit, due: true })) });
    this.sendDue();
  };

  /** Puts a refused edit in the place of whatever the field holds now. */
  insist(edit: FieldEdit) {
    const draft = this.link.draft();
    const path = pathOf(draft?.ids, edit.address);
    if (!path) return;
    this.change(edit.id, { was: valueAt(draft?.value, path), refusal: undefined });
    this.flush();
  }

  discard(id: string) {
    this.set({ edits: this.state.edits.filter((edit) => edit.id !== id) });
  }

  /** Edits wait while the server is away, and while the text is not YAML. */
  sendDue() {
    const draft = this.link.draft();
    if (!draft || draft.broken) return;
    for (const edit of this.state.edits) {
      if ((edit.due || edit.sent) && !edit.refusal && !this.inFlight.has(edit.id)) void this.send(edit);
    }
  }

  private async send(edit: FieldEdit) {
    if (!edit.sent && isSame(edit.was ?? "", edit.value ?? "")) return this.discard(edit.id);
    const sent = edit.sent ?? { operation: operationOf(edit), text: edit.text };
    this.inFlight.add(edit.id);
    this.change(edit.id, { sent });
    const reply = await this.link.request(sent.operation);
    this.inFlight.delete(edit.id);
    if (!reply) return;

    const latest = this.state.edits.find(({ id }) => id === edit.id);
    if (reply.error) {
      this.change(edit.id, { sent: undefined, refusal: this.link.draft()?.broken ? undefined : reply.error });
    } else if (latest?.text === sent.text) {
      this.discard(edit.id);
    } else {
      this.change(edit.id, { sent: undefined, was: sent.operation.value });
    }
    this.sendDue();
  }

  private change(id: string, changes: Partial<FieldEdit>) {
    this.set({ edits: this.state.edits.map((edit) => (edit.id === id ? { ...edit, ...changes } : edit)) });
  }
}

function operationOf({ address, was, value }: FieldEdit): Operation {
  return { ...address, op: value === undefined ? "delete" : "set", key: freshKey(), was: was ?? null, value };
}
