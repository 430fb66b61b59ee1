import { Stack } from "@mantine/core";
import { forPages } from "../api/advice";
import type { Diagnostic } from "../api/types";
import { capitalize } from "./format";
import classes from "./ui.module.css";

export function Diagnostics({ diagnostics }: { diagnostics: Diagnostic[] }) {
  return diagnostics.map(({ file, line, column, message, hint, source, caret }) => (
    <Stack key={`${file}:${line}:${column}:${message}`} gap={4} className="prose">
      <b>{capitalize(message)}</b>
      <code className="muted">
        {file}:{line}:{column}
      </code>
      {source && <MarkedLine line={source} at={Math.max(caret, 0)} />}
      {hint && <p className="muted">{capitalize(forPages(hint))}</p>}
    </Stack>
  ));
}

/** The place is marked in the line itself, since a caret under it would be wrong once the line wraps. */
function MarkedLine({ line, at }: { line: string; at: number }) {
  const characters = [...line];
  const [, word, rest] = /^([\w.]+|.?)(.*)$/su.exec(characters.slice(at).join("")) ?? [];
  return (
    <pre className={classes.code}>
      {characters.slice(0, at).join("").trimStart()}
      <mark>{word || " "}</mark>
      {rest}
    </pre>
  );
}
