import { NativeSelect } from "@mantine/core";
import { IconDatabase } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { logsQuery } from "../api/runQueries";
import type { Log, Run } from "../api/types";
import { LogViewer } from "../log/LogViewer";
import classes from "../node/NodePanel.module.css";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { useUrlState } from "../ui/useUrlState";

const keyOf = ({ run, step, service }: Log) => `${run}.${step}.${service}`;

function labelOf({ service, node, item, attempt }: Log) {
  const step = item ? `${node}[${item}]` : node;
  return `${service}, started for ${step}${attempt > 1 ? `, attempt ${attempt}` : ""}`;
}

/** What the services of a run, and of the runs that it called, have printed. */
export function ServicesTab({ run }: { run: Run }) {
  const [url, change] = useUrlState();
  const query = useQuery(logsQuery(run));
  return (
    <Loaded query={query}>
      {(all) => {
        const logs = all.filter(({ service }) => service);
        const log = logs.find((log) => keyOf(log) === url.service) ?? logs[0];
        if (!log) {
          return (
            <Empty icon={IconDatabase} title="No service has started">
              A service starts with the first step that needs it.
            </Empty>
          );
        }
        const live = !run.ended_at;
        return (
          <>
            <div className={classes.chooser}>
              <NativeSelect
                size="xs"
                flex="0 1 480px"
                aria-label="Service"
                data={logs.map((log) => ({ value: keyOf(log), label: labelOf(log) }))}
                value={keyOf(log)}
                onChange={({ target }) => change({ service: target.value })}
              />
            </div>
            <LogViewer key={keyOf(log)} run={log.run} step={log.step} service={log.service} live={live} />
          </>
        );
      }}
    </Loaded>
  );
}
