import { IconRepeat } from "@tabler/icons-react";
import type { TestResult } from "../api/types";
import { type Look, statusLooks } from "../ui/status";

export const testLooks: Record<TestResult["status"], Look> = {
  failed: statusLooks.failed,
  flaky: { label: "Flaky", tone: "warn", icon: IconRepeat },
  skipped: statusLooks.skipped,
  passed: { ...statusLooks.succeeded, label: "Passed" },
};

/** A test's suite, unless that only repeats its name, as jest's does. */
export const suiteOf = ({ name, suite }: TestResult) => (suite === name ? undefined : suite);
