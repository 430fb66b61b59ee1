import { expect, test } from "vitest";
import type { RunEvent } from "../api/types";
import { narrate } from "./narrate";

function stepEnded(trouble: string): RunEvent {
  const header = { run: "3f9a", seq: 1, time: "2027-01-01T00:00:00Z", actor: "sluice", version: "v", reason: "why" };
  return { ...header, type: "step_ended", data: { item: 0, step: 1, result: { outcome: "failure", trouble } } };
}

test("an agent's trouble is named", () => {
  expect(narrate(stepEnded("quota"), []).text).toBe("gave no answer (quota used up): why");
});

test.each(["blocked", "rebuild"])("a merge that stops as %s is told as a failure", (trouble) => {
  expect(narrate(stepEnded(trouble), []).text).toMatch(/^failed after .*: why$/);
});
