import { useState } from "react";
import classes from "./Chart.module.css";
import { formatDay, formatMeasure, type Measure } from "./measures";
import type { Metrics } from "./types";

/** One figure for the whole period, above a bar for each day. The pointer on a bar shows that day's value. */
export function Chart({ measure, metrics: { total, days } }: { measure: Measure; metrics: Metrics }) {
  const [pointedAt, setPointedAt] = useState<string>();
  const pointed = days.find(({ date }) => date === pointedAt);
  const highest = Math.max(...days.map((day) => measure.read(day) ?? 0));
  const peak = highest > 0 ? days.findLast((day) => measure.read(day) === highest) : undefined;
  const peakInWords = peak ? `highest on ${formatDay(peak.date)}, with ${measure.format(highest)}` : "all are empty";
  return (
    <figure className={classes.chart} data-tone={measure.tone}>
      <figcaption>
        <span className="muted">{measure.title}</span>
        <b className={classes.total}>{formatMeasure(measure, total)}</b>
        <span className="muted">{measure.explain(total)}</span>
      </figcaption>
      <div
        className={classes.bars}
        role="img"
        aria-label={`A bar for each day: ${peakInWords}`}
        onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointedAt(undefined)}
      >
        {days.map((day) => {
          const value = measure.read(day);
          return (
            <span key={day.date} data-pointed={day === pointed} onPointerEnter={() => setPointedAt(day.date)}>
              {value ? <i style={{ height: `${(100 * value) / highest}%` }} /> : null}
            </span>
          );
        })}
      </div>
      <div className={classes.axis} aria-hidden>
        {pointed ? (
          <b>
            {formatDay(pointed.date)}: {formatMeasure(measure, pointed)}
          </b>
        ) : (
          <>
            <span>{days[0] && formatDay(days[0].date)}</span>
            {peak && <span className={classes.peak}>Peak: {measure.format(highest)}</span>}
            <span>Today</span>
          </>
        )}
      </div>
    </figure>
  );
}
