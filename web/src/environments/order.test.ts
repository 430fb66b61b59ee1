import { expect, test } from "vitest";
import { inPromotionOrder } from "./order";

test("an environment follows the one that it is promoted from, wherever the file has it", () => {
  const declared = [
    { name: "production", after: "canary" },
    { name: "preview" },
    { name: "canary", after: "staging" },
    { name: "staging" },
  ];
  expect(inPromotionOrder(declared).map(({ name }) => name)).toEqual(["staging", "canary", "production", "preview"]);
});
