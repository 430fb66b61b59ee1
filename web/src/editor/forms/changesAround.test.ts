import { expect, test } from "vitest";
import { changesAround, mapPlace } from "./changesAround";

test.each([
  ["one\ntw|o\nthree", "zero\none 1\ntw|o\nthree 3"],
  ["one\n|two", "one\nnew\n|two"],
  ["one|\ntwo", "one|\ntwo 2"],
  ["make| test", "gmake| test"],
  ["gone\nkept|", "kept|"],
  ["|", "|text"],
])("the caret of %j stays in its place", (marked, wanted) => {
  const caret = marked.indexOf("|");
  let text = marked.replace("|", "");
  const changes = changesAround(caret, text, wanted.replace("|", ""));
  for (const { from, to, insert } of changes.toReversed()) text = text.slice(0, from) + insert + text.slice(to);
  const place = mapPlace(caret, changes);
  expect(`${text.slice(0, place)}|${text.slice(place)}`).toBe(wanted);
});
