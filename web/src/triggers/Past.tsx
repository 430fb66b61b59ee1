import { Link } from "react-router";
import { forPages } from "../api/advice";
import { runPath } from "../app/paths";
import { capitalize, formatMoment, hasSeconds } from "../ui/format";
import { Hash } from "../ui/Hash";
import { LookIcon } from "../ui/StatusIcon";
import { Card, Subline } from "../ui/Table";
import { Ago } from "../ui/time";
import classes from "./Triggers.module.css";
import { lookOf, type Occasion, reasonOf } from "./words";

const IN_STRIP = 8;

/** The last few at a glance, with the newest on the right, and that one in words. */
export function PastStrip({ past }: { past: Occasion[] }) {
  const [last] = past;
  if (!last) return <span className="muted">None yet</span>;
  return (
    <>
      <div className={classes.strip}>
        {past.slice(0, IN_STRIP).map((occasion, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a firing has no id, and an icon no state
          <LookIcon key={index} look={lookOf(occasion)} size={15} />
        ))}
      </div>
      <Subline>
        {lookOf(last).label} · <Ago time={last.time} />
      </Subline>
    </>
  );
}

export function PastList({ label, past, none }: { label: string; past: Occasion[]; none: string }) {
  if (past.length === 0) return <p className="muted">{none}</p>;
  return (
    <Card>
      <ol aria-label={label} className={classes.past}>
        {past.map((occasion) => (
          <PastItem
            key={`${occasion.time} ${occasion.run ?? ("subject" in occasion && occasion.subject)}`}
            occasion={occasion}
            seconds={past.some(({ time }) => hasSeconds(time))}
          />
        ))}
      </ol>
    </Card>
  );
}

function PastItem({ occasion, seconds }: { occasion: Occasion; seconds: boolean }) {
  const [look, reason] = [lookOf(occasion), reasonOf(occasion)];
  return (
    <li>
      <look.icon size={15} data-tone={look.tone} className="toned" aria-hidden />
      {look.label}
      {occasion.run && (
        <Link className="link" to={runPath(occasion.run)}>
          <code>{occasion.run}</code>
        </Link>
      )}
      <time dateTime={occasion.time}>{formatMoment(occasion.time, seconds)}</time>
      {"subject" in occasion && (
        <p>
          {occasion.tag && "Tag "}
          <bdi>{occasion.subject || "No event named"}</bdi> {occasion.commit && <Hash of={occasion.commit} />}
        </p>
      )}
      {"late" in occasion && occasion.late && <p>Catch-up for a time that was missed</p>}
      {"backfilled_by" in occasion && occasion.backfilled_by && <p>Backfilled by {occasion.backfilled_by}</p>}
      {reason && <p className="prose">{capitalize(forPages(reason))}</p>}
    </li>
  );
}
