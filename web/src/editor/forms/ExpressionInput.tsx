import { standardKeymap } from "@codemirror/commands";
import { Transaction } from "@codemirror/state";
import { EditorView, keymap, placeholder as showPlaceholder } from "@codemirror/view";
import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { useEditor } from "../draft/context";
import { look } from "../text/look";
import { completeNames, type Place } from "../text/names";
import { changesAround, mapPlace } from "./changesAround";
import classes from "./Form.module.css";

interface Props {
  label: string;
  place: Place;
  text: string;
  placeholder?: string;
  invalid: boolean;
  onType: (text: string) => void;
  onBlur: () => void;
}

/** A field that completes the names in its expressions. */
export function ExpressionInput({ label, place, text, placeholder = "", invalid, onType, onBlur }: Props) {
  const { session } = useEditor();
  const box = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);

  // The field moves when its node is renamed, and the editor must not go on with the props that it was made with.
  const currentPlace = useEffectEvent(() => place);
  const type = useEffectEvent(onType);
  const leave = useEffectEvent(onBlur);
  const create = useEffectEvent(
    () =>
      new EditorView({
        parent: box.current as HTMLElement,
        doc: text,
        extensions: [
          look(),
          completeNames(session.at, () => currentPlace()),
          // A condition has one line.
          keymap.of([{ key: "Enter", run: () => place.bare }, ...standardKeymap]),
          showPlaceholder(placeholder),
          EditorView.lineWrapping,
          EditorView.contentAttributes.of({ tabindex: "0" }),
          EditorView.domEventHandlers({ blur: () => void leave() }),
          EditorView.updateListener.of(({ transactions, state }) => {
            if (transactions.some((change) => change.docChanged && !change.annotation(Transaction.remote)))
              type(state.doc.toString());
          }),
        ],
      }),
  );
  useLayoutEffect(() => {
    editor.current = create();
    return () => editor.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const view = editor.current;
    if (!view) return;
    view.contentDOM.setAttribute("aria-label", label);
    const shown = view.state.doc.toString();
    if (shown === text) return;
    const { anchor, head } = view.state.selection.main;
    const changes = changesAround(head, shown, text);
    view.dispatch({
      changes,
      selection: { anchor: mapPlace(anchor, changes), head: mapPlace(head, changes) },
      annotations: Transaction.remote.of(true),
    });
  }, [text, label]);

  return <div ref={box} className={classes.expression} data-invalid={invalid} />;
}
