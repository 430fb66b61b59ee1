import { useEditor, useLink } from "../draft/context";
import { useStore } from "../draft/store";
import { toText } from "./schema";
import type { Slot } from "./slot";

/** A field's text: what was typed until the server has it, and otherwise the draft's. `read` makes a value of text. */
export function useTyping(slot: Slot, stored: unknown, label: string, read: (text: string) => unknown) {
  const { session } = useEditor();
  const { fields } = session;
  const findEdit = () => fields.find(session.state.draft, slot.path, slot.address.adds);
  const edit = useStore(fields, findEdit);
  const obstacle = useLink(({ connected, draft }) => {
    if (!connected) return "Not saved yet. It is sent when the server is back.";
    return draft?.broken ? "Not saved yet. It is sent when the YAML is mended." : undefined;
  });

  function type(text: string) {
    const [top, node] = slot.path;
    const name = top === "nodes" ? `${label} of ${node}` : label;
    fields.type(findEdit(), { address: slot.address, label: name, was: stored, text, value: read(text) });
  }

  return {
    text: edit?.text ?? toText(stored),
    refusal: edit && (edit.refusal ?? obstacle),
    type,
    flush: fields.flush,
  };
}
