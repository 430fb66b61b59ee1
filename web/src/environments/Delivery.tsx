import { NativeSelect } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";
import { Chart } from "./Chart";
import classes from "./Chart.module.css";
import { formatDay, formatMeasure, measures } from "./measures";
import { metricsQuery } from "./queries";
import type { Environment, Metrics } from "./types";

const PERIODS = [7, 30, 90];
const USUAL_PERIOD = 30;

type Day = Metrics["days"][number];

const columns: Column<Day>[] = [
  { title: "Day (UTC)", cell: ({ date }) => formatDay(date) },
  ...measures.map((measure) => ({ title: measure.title, end: true, cell: (day: Day) => formatMeasure(measure, day) })),
];

const isEventful = (day: Day) => measures.some(({ read }) => read(day));

/** Charts how often and how well an environment was deployed to. `withTable` also lists each day's figures. */
export function Delivery({ environment, withTable }: { environment: Environment; withTable?: boolean }) {
  const [url, setUrl] = useUrlState();
  const period = PERIODS.find((days) => String(days) === url.days) ?? USUAL_PERIOD;
  const query = useQuery(metricsQuery(environment, period));
  const choice = (
    <NativeSelect
      size="xs"
      aria-label="Period"
      data={PERIODS.map((days) => ({ value: String(days), label: `Last ${days} days` }))}
      value={period}
      onChange={({ target }) => setUrl({ days: target.value })}
    />
  );
  return (
    <Section title={`Delivery to ${environment.name}`} aside={choice}>
      <Loaded query={query}>
        {(metrics) => {
          const rows = metrics.days.filter(isEventful).reverse();
          return (
            <>
              <div className={classes.charts}>
                {measures.map((measure) => (
                  <Chart key={measure.title} measure={measure} metrics={metrics} />
                ))}
              </div>
              {withTable && rows.length > 0 && (
                // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be reachable by keyboard
                <section className={classes.table} aria-label="Figures by day" tabIndex={0}>
                  <Table label="Figures by day" columns={columns} rows={rows} rowKey={({ date }) => date} />
                </section>
              )}
            </>
          );
        }}
      </Loaded>
    </Section>
  );
}
