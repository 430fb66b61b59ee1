import type { ReactNode } from "react";
import type { TestResult } from "../api/types";
import { CodeBlock } from "../ui/CodeBlock";
import { Folded } from "../ui/Folded";
import { LookIcon } from "../ui/StatusIcon";
import { Card } from "../ui/Table";
import classes from "./Tests.module.css";
import { suiteOf, testLooks } from "./words";

interface Props<Test> {
  label: string;
  tests: Test[];
  /** What else to say under a test's name. */
  remark?: (test: Test) => ReactNode;
}

/** Tests with their messages. */
export function TestList<Test extends TestResult>({ label, tests, remark }: Props<Test>) {
  return (
    // Two tests may have one name, so a row goes by its place.
    <Folded items={[...tests.entries()]} noun="test" first={50}>
      {(shown) => (
        <Card>
          <ul aria-label={label}>
            {shown.map(([index, test]) => (
              <li key={index} className={classes.test}>
                <LookIcon look={testLooks[test.status]} size={15} />
                <div className={classes.name}>
                  <b>{test.name || "A test with no name"}</b>
                  <p className="muted">
                    {[suiteOf(test), test.node].filter(Boolean).join(" · ")}
                    {remark?.(test)}
                  </p>
                </div>
                <span className="muted">{test.seconds.toFixed(2)} s</span>
                {test.message && (
                  <div className={classes.message}>
                    <CodeBlock first={600}>{test.message}</CodeBlock>
                  </div>
                )}
              </li>
            ))}
          </ul>
        </Card>
      )}
    </Folded>
  );
}
