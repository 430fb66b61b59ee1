import type { TextChange } from "../../api/types";

function sharedStart(a: string, b: string) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** The one change that makes a piece of text into another, with what is the same at both ends left out. */
function trimmed(before: string, after: string, offset: number): TextChange {
  const start = sharedStart(before, after);
  let end = 0;
  while (start + end < Math.min(before.length, after.length) && before.at(-1 - end) === after.at(-1 - end)) end++;
  return { from: offset + start, to: offset + before.length - end, insert: after.slice(start, after.length - end) };
}

/** Cuts a text into what is before one of its lines, the line, and what is after it. */
function cutAround(lines: string[], index: number) {
  const before = lines.slice(0, index).map((line) => `${line}\n`);
  const after = lines.slice(index + 1).map((line) => `\n${line}`);
  return [before.join(""), lines[index] ?? "", after.join("")];
}

/** The changes, in order, that make one text into another. They spare the caret's line where they can, so that the caret stays. */
export function changesAround(caret: number, before: string, after: string): TextChange[] {
  const oldLines = before.split("\n");
  const newLines = after.split("\n");
  const index = before.slice(0, caret).split("\n").length - 1;
  // The line has become the one that starts most like it, and of those the nearest.
  const scores = newLines.map(
    (line, at) => sharedStart(`${line}\n`, `${oldLines[index]}\n`) - Math.abs(at - index) / (newLines.length + index),
  );
  const newPieces = cutAround(newLines, scores.indexOf(Math.max(...scores)));

  const changes: TextChange[] = [];
  let offset = 0;
  for (const [at, piece] of cutAround(oldLines, index).entries()) {
    if (piece !== newPieces[at]) changes.push(trimmed(piece, newPieces[at] ?? "", offset));
    offset += piece.length;
  }
  return changes;
}

/** Where a place in a text is after some changes. What is inserted right at it comes after it, unless that is whole lines. */
export function mapPlace(place: number, changes: TextChange[]) {
  let mapped = place;
  for (const { from, to, insert } of changes) {
    if (from < place || (to === place && insert.endsWith("\n"))) mapped += insert.length - (Math.min(to, place) - from);
  }
  return mapped;
}
