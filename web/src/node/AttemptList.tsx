import { IconArrowUpRight, IconChevronRight } from "@tabler/icons-react";
import { useLocation } from "react-router";
import { FallbackTag } from "../agent/Fallback";
import { troubles } from "../agent/words";
import { forPages } from "../api/advice";
import type { Attempt } from "../api/types";
import { runPath } from "../app/paths";
import { Folded } from "../ui/Folded";
import { StatusIcon } from "../ui/StatusIcon";
import { Card, RowLink } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Elapsed } from "../ui/time";
import { costOf } from "../usage/words";
import classes from "./NodePanel.module.css";

export const attemptName = ({ item, number }: Attempt) =>
  item ? item.slice(0, 80) + (number > 1 ? `, attempt ${number}` : "") : `Attempt ${number}`;

/** Each attempt leads to a tab of the panel or, for a workflow that was called, to its run. */
export function AttemptList({ attempts, panel }: { attempts: Attempt[]; panel: string }) {
  const { search } = useLocation();

  const logOf = ({ step }: Attempt) =>
    `?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(search)), panel, step: String(step) })}`;
  return (
    <Folded items={attempts} noun="attempt" first={50}>
      {(shown) => (
        <Card>
          <ul aria-label="Attempts">
            {shown.map((attempt) => (
              <li key={attempt.step} className={classes.item}>
                <StatusIcon status={attempt.status} size={15} />
                <RowLink to={attempt.child ? runPath(attempt.child) : logOf(attempt)}>{attemptName(attempt)}</RowLink>
                {attempt.fallback && <FallbackTag />}
                {attempt.reused_from && <Tag>Reused</Tag>}
                {attempt.trouble && <Tag tone="warn">{troubles[attempt.trouble]}</Tag>}
                <span className="muted truncate" style={{ flex: 1 }}>
                  {attempt.child ? `run ${attempt.child}` : forPages(attempt.reason ?? attempt.why_ran ?? "")}
                </span>
                <span className={classes.trailing}>
                  {attempt.usage && `${costOf(attempt.usage)} · `}
                  <Elapsed from={attempt.started_at} to={attempt.ended_at} />
                </span>
                {attempt.child ? (
                  <IconArrowUpRight size={14} className="muted" />
                ) : (
                  <IconChevronRight size={14} className="muted" />
                )}
              </li>
            ))}
          </ul>
        </Card>
      )}
    </Folded>
  );
}
