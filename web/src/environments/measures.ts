import { formatCount, formatSeconds, plural } from "../ui/format";
import type { Tone } from "../ui/status";
import type { Figures } from "./types";

/** One of the four figures of delivery. */
export interface Measure {
  title: string;
  tone: Tone;
  /** Its value for a day or a period. It is null if there is nothing to work it out from. */
  read: (figures: Figures) => number | null;
  format: (value: number) => string;
  /** What the period's value means. */
  explain: (total: Figures) => string;
}

const oneDecimal = (value: number) => formatCount(Number(value.toFixed(1)));

function describeRate(perDay: number): string {
  if (perDay === 0) return "None succeeded";
  if (perDay >= 1) return `${oneDecimal(perDay)} a day`;
  return perDay * 7 >= 1 ? `${oneDecimal(perDay * 7)} a week` : `${oneDecimal(perDay * 30)} a month`;
}

export const measures: Measure[] = [
  {
    title: "Deployment frequency",
    tone: "active",
    read: ({ deployments }) => deployments,
    format: (count) => plural(count, "deployment"),
    explain: ({ per_day }) => describeRate(per_day),
  },
  {
    title: "Lead time",
    tone: "active",
    read: ({ lead_seconds }) => lead_seconds,
    format: formatSeconds,
    explain: () => "Mean, from commit to deployment",
  },
  {
    title: "Failure rate",
    tone: "bad",
    read: ({ failure_rate }) => failure_rate,
    // A rare failure must not be rounded to none.
    format: (rate) => (rate > 0 && rate < 0.01 ? "Under 1%" : `${Math.round(rate * 100)}%`),
    explain: ({ failures }) => `${formatCount(failures)} failed or rolled back`,
  },
  {
    title: "Time to restore",
    tone: "warn",
    read: ({ restore_seconds }) => restore_seconds,
    format: formatSeconds,
    explain: () => "Mean, until a good release is back",
  },
];

export function formatMeasure({ read, format }: Measure, figures: Figures): string {
  const value = read(figures);
  return value === null ? "No data" : format(value);
}

const days = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });

export const formatDay = (date: string) => days.format(new Date(date));
