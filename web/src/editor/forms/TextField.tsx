import { Textarea, TextInput } from "@mantine/core";
import { useLayoutEffect, useRef, useState } from "react";
import { changesAround, mapPlace } from "./changesAround";
import classes from "./Form.module.css";

interface Props {
  label: string;
  text: string;
  /** It has several lines even while the text has one. */
  long?: boolean;
  /** The text is sentences, not code. */
  prose?: boolean;
  placeholder?: string;
  invalid: boolean;
  onType: (text: string) => void;
  onBlur: () => void;
}

/** A field of plain text, which keeps its caret when someone else changes the text. */
export function TextField({ label, text, long, prose, placeholder, invalid, onType, onBlur }: Props) {
  const element = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  // It never goes back to one line, since the other element would not have the focus.
  const [hasLines, setHasLines] = useState(long);
  if (!hasLines && text.includes("\n")) setHasLines(true);

  // React would write the value too, but that moves the caret to the end.
  useLayoutEffect(() => {
    const input = element.current;
    if (!input || input.value === text) return;
    const start = input.selectionStart ?? 0;
    const end = input.selectionEnd ?? 0;
    const changes = changesAround(end, input.value, text);
    input.value = text;
    if (input === document.activeElement) input.setSelectionRange(mapPlace(start, changes), mapPlace(end, changes));
  });

  const shared = {
    ref: element,
    size: "xs",
    "aria-label": label,
    error: invalid,
    placeholder,
    autoComplete: "off",
    autoCapitalize: prose ? undefined : "off",
    spellCheck: Boolean(prose),
    classNames: { input: prose ? undefined : classes.code },
    onChange: ({ target }: { target: { value: string } }) => onType(target.value),
    onBlur,
  };
  if (!hasLines) return <TextInput {...shared} />;
  // It grows by CSS, since measuring it would lay out the whole canvas at every edit. The rows are for older browsers.
  return <Textarea {...shared} rows={Math.min(text.split("\n").length, 12)} className={classes.long} />;
}
