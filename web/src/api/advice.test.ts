import { expect, test } from "vitest";
import { forPages } from "./advice";

test.each([
  ['there is no run "x"; sluice runs lists them', 'there is no run "x"'],
  ['run a has no snapshot "s9"; sluice snapshots list --run-id a lists them', 'run a has no snapshot "s9"'],
  [
    "the secret A has no value; sluice secrets set A stores one",
    "the secret A has no value; store one under Settings › Secrets",
  ],
  [
    "in run a, undo ran; run that again with sluice resume a --from deploy, or rewind it with sluice resume a --from-snapshot SNAPSHOT",
    "in run a, undo ran; resume or rewind it from before that work",
  ],
  [
    "write secret: NAME, and store its value with sluice secrets set NAME",
    "write secret: NAME, and store its value under Settings › Secrets",
  ],
  ["the workflow ci exists already; sluice run ci runs it", "the workflow ci exists already"],
  ["there are no workflows; sluice init writes a first one", "there are no workflows; sluice init writes a first one"],
])("%s", (message, expected) => expect(forPages(message)).toBe(expected));
