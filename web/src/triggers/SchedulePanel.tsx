import { Button, Group, Stack, Text } from "@mantine/core";
import { IconHistory } from "@tabler/icons-react";
import { useState } from "react";
import type { Schedule } from "../api/types";
import { Fact, Facts, ValueList } from "../ui/Facts";
import { plural, viewerZone } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { BackfillDialog } from "./BackfillDialog";
import { NextTimes } from "./NextTimes";
import { PastList } from "./Past";
import { TriggerPanel } from "./TriggerPanel";
import { useScheduleActions } from "./useScheduleActions";
import { describeCatchUp, describeParams, overlaps } from "./words";

export function SchedulePanel({ row: schedule }: { row: Schedule }) {
  const actions = useScheduleActions(schedule);
  const [isBackfilling, setBackfilling] = useState(false);
  return (
    <TriggerPanel row={schedule}>
      <Stack gap={10}>
        <Text fz={15} fw={580} lh={1.4}>
          {schedule.words}
        </Text>
        {actions.length > 0 && (
          <Group gap={6}>
            {actions.map(({ key, label, icon: Icon, act }) => (
              <Button key={key} leftSection={<Icon size={14} />} onClick={act}>
                {label}
              </Button>
            ))}
            <Button leftSection={<IconHistory size={14} />} onClick={() => setBackfilling(true)}>
              Backfill
            </Button>
          </Group>
        )}
        {schedule.backfilling && (
          <Notice>
            <b>{plural(schedule.backfilling, "tick")} left to backfill.</b> Pausing the schedule drops them.
          </Notice>
        )}
      </Stack>
      <Facts>
        <Fact name="Project">{schedule.project}</Fact>
        <Fact name="Cron">
          <code>{schedule.cron}</code>
        </Fact>
        <Fact name="Time zone">{schedule.timezone}</Fact>
        <Fact name="Overlap">{overlaps[schedule.overlap]}</Fact>
        <Fact name="Catch-up">{describeCatchUp(schedule.catch_up)}</Fact>
      </Facts>
      {describeParams(schedule) && (
        <Section title="Params">
          <ValueList values={schedule.params} />
        </Section>
      )}
      {schedule.paused_by ? (
        <Notice>
          <b>Paused by {schedule.paused_by}.</b> What falls within the pause is not caught up.
        </Notice>
      ) : (
        <Section title="Next" aside={<span className="muted">In your time ({viewerZone})</span>}>
          <NextTimes times={schedule.next} />
        </Section>
      )}
      <Section title="Past ticks">
        <PastList label="Past ticks" past={schedule.past} none="Its time has not come yet." />
      </Section>
      {isBackfilling && <BackfillDialog schedule={schedule} onClose={() => setBackfilling(false)} />}
    </TriggerPanel>
  );
}
