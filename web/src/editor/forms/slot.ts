import { useState } from "react";
import { freshKey } from "../../api/freshKey";
import type { Identity } from "../../api/types";
import { useDraft } from "../draft/context";
import type { DraftSession } from "../draft/DraftSession";
import { type Address, identityAt, partIdentity, pathOf } from "../draft/identity";
import { type Path, valueAt } from "../draft/values";

/** A place in the file. */
export interface Slot {
  /** Where it is in the draft that is on the screen. */
  path: Path;
  /** How an edit finds it in whichever draft the server has by then. */
  address: Address;
  identity?: Identity;
}

/** The slot of the value that a form is about. */
export function useSlot(path: Path): Slot {
  const identity = useDraft((draft) => identityAt(draft.ids, path));
  const root = useDraft((draft) => draft.ids?.id);
  return { path, identity, address: identity ? { item: identity.id, path: [] } : { item: root, path } };
}

/** A part of a map or a list. With `prune`, the whole goes with its last part, and leaves no `env: {}` behind. */
export function partOf(whole: Slot, key: string | number, prune: boolean): Slot {
  const identity = partIdentity(whole.identity, key);
  const path = [...whole.path, String(key)];
  const levels = prune ? 1 + (whole.address.prune ?? 0) : 0;
  if (typeof key === "number") return { path, identity, address: { item: identity?.id, path: [], prune: levels } };
  // A whole that goes when it is empty comes back with its next part, so it is found by its key.
  const start = !prune && whole.identity ? { item: whole.identity.id, path: [] } : whole.address;
  return { path, identity, address: { item: start.item, path: [...start.path, key], prune: levels } };
}

/** The slot of a list's next item. Its id is chosen here, so that the row keeps the focus once the item is there. */
export function useNextItem(list: Slot): Slot {
  const [id, setId] = useState(freshKey);
  const items = Object.values(list.identity?.parts ?? {});
  if (items.some((item) => item.id === id)) setId(freshKey());
  const { item, path } = list.address;
  return { path: [...list.path, String(items.length)], address: { item, path, adds: id } };
}

/** What tells a row from the others of its list, wherever it moves. */
export const keyOf = (slot: Slot) => slot.identity?.id ?? slot.address.adds ?? slot.path.join();

/** Writes a value, or with undefined takes it out. A refusal is shown, and resolves with nothing. */
export function write(session: DraftSession, { address }: Slot, value: unknown) {
  return session.edit({ ...address, op: value === undefined ? "delete" : "set", value });
}

/** Makes a value out of the one that is there once all typing has arrived. */
export async function rewrite(session: DraftSession, { address }: Slot, change: (value: unknown) => unknown) {
  await session.typingSent();
  const { draft } = session.state;
  const was = valueAt(draft?.value, pathOf(draft?.ids, address) ?? []);
  return session.edit({ ...address, op: "set", was: was ?? null, value: change(was) });
}
