import { IconRepeat } from "@tabler/icons-react";
import { FallbackTag } from "../agent/Fallback";
import { forPages } from "../api/advice";
import type { Report } from "../api/types";
import { Folded } from "../ui/Folded";
import { capitalize } from "../ui/format";
import { LookIcon } from "../ui/StatusIcon";
import { statusLooks } from "../ui/status";
import { Card } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { NodeName } from "./NodeName";
import classes from "./Report.module.css";

const outcomes = {
  success: statusLooks.succeeded,
  failure: statusLooks.failed,
  timeout: { ...statusLooks.failed, label: "Timed out" },
  rejected: statusLooks.rejected,
  none: { ...statusLooks.pending, label: "Not finished" },
};

export function PathTaken({ path }: Pick<Report, "path">) {
  if (path.length === 0) return <p className="muted">No node has started.</p>;
  return (
    <Folded items={[...path.entries()]} noun="visit" first={50}>
      {(shown) => (
        <Card>
          <ol aria-label="The path taken" className={classes.path}>
            {shown.map(([index, { node, visit, outcome, reason, fallback, loops_to }]) => (
              <li key={index}>
                <LookIcon look={outcomes[outcome ?? "none"]} size={15} />
                <NodeName node={node} />
                {visit > 1 && <span className="muted">visit {visit}</span>}
                {fallback && <FallbackTag />}
                <span className={classes.reason}>
                  {reason ? capitalize(forPages(reason)) : !outcome && outcomes.none.label}
                </span>
                {loops_to && (
                  <Tag tone="active" icon={IconRepeat}>
                    Back to {loops_to.join(", ")}
                  </Tag>
                )}
              </li>
            ))}
          </ol>
        </Card>
      )}
    </Folded>
  );
}
