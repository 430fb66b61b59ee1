import { Autocomplete } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { IconX } from "@tabler/icons-react";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { timetableQuery } from "../../api/triggerQueries";
import { NextTimes } from "../../triggers/NextTimes";
import { capitalize, viewerZone } from "../../ui/format";
import { IconButton } from "../../ui/IconButton";
import { useEditor } from "../draft/context";
import { isMap, valueAt } from "../draft/values";
import { sentenceOf, useMistakes } from "../Mistakes";
import { type FieldProps, Properties } from "./Field";
import classes from "./Form.module.css";
import { partOf, write } from "./slot";
import { TextField } from "./TextField";
import { useTyping } from "./useTyping";

const zones = [...new Set([viewerZone, "UTC", ...Intl.supportedValuesOf("timeZone")])];

/** One of a workflow's schedules, which says when it fires as it is typed. */
export function ScheduleForm({ schema, slot, value, label }: FieldProps) {
  const { session } = useEditor();
  const cronSlot = partOf(slot, "cron", false);
  const zoneSlot = partOf(slot, "timezone", false);
  const cron = useTyping(cronSlot, valueAt(value, ["cron"]), `Cron of ${label}`, (text) => text);
  const zone = useTyping(zoneSlot, valueAt(value, ["timezone"]), `Time zone of ${label}`, (text) => text || undefined);
  const [cronMistakes, zoneMistakes] = [useMistakes(cronSlot.path, true), useMistakes(zoneSlot.path, true)];
  const [[typedCron], [typedZone]] = [useDebouncedValue(cron.text, 150), useDebouncedValue(zone.text, 150)];
  const timetable = useQuery({ ...timetableQuery(typedCron, typedZone), placeholderData: keepPreviousData });
  // The draft reports what the timetable does, only later, and a few things more.
  const mistake = [...cronMistakes, ...zoneMistakes].map(sentenceOf)[0];
  const problem = cron.refusal ?? zone.refusal ?? timetable.error?.message ?? mistake;
  const rest = <Held,>(map: Record<string, Held> = {}) =>
    Object.fromEntries(Object.entries(map).filter(([key]) => key !== "cron" && key !== "timezone"));
  const others = rest(schema.properties);
  if (others.catch_up)
    others.catch_up = {
      ...others.catch_up,
      description: `${others.catch_up.description} It can be true or false too.`,
    };

  return (
    <fieldset aria-label={label} className={`${classes.group} ${classes.fields}`} data-key={label}>
      <div className={classes.field}>
        <div className={classes.label}>
          Cron
          <IconButton icon={IconX} label={`Remove ${label}`} onClick={() => write(session, slot, undefined)} />
        </div>
        <TextField
          label="Cron"
          text={cron.text}
          invalid={cronMistakes.length > 0}
          onType={cron.type}
          onBlur={cron.flush}
        />
        <p className={classes.help}>{schema.properties?.cron?.description}</p>
      </div>
      <div className={classes.field}>
        <div className={classes.label}>Time zone</div>
        <Autocomplete
          size="xs"
          aria-label="Time zone"
          placeholder="UTC"
          spellCheck={false}
          data={zones}
          limit={7}
          filter={({ search, limit }) => {
            const wanted = search.trim().toLowerCase().replaceAll(" ", "_");
            const found = zones.filter((name) => name.toLowerCase().includes(wanted));
            return found.slice(0, limit).map((name) => ({ value: name, label: name }));
          }}
          value={zone.text}
          error={zoneMistakes.length > 0}
          onChange={zone.type}
          onBlur={zone.flush}
          // While the list is open, Escape closes it and does not leave the form.
          onKeyDown={(event) =>
            event.key === "Escape" && event.currentTarget.hasAttribute("data-expanded") && event.preventDefault()
          }
        />
      </div>
      <div className={classes.timetable}>
        <p aria-live="polite" className={problem ? classes.mistake : undefined}>
          {problem ? capitalize(problem) : <b>{timetable.data?.words}</b>}
        </p>
        {timetable.data && !problem && (
          <>
            <NextTimes times={timetable.data.next} />
            <p className={classes.help}>In your time ({viewerZone})</p>
          </>
        )}
      </div>
      <Properties
        schema={{ properties: others }}
        slot={slot}
        value={rest(isMap(value) ? value : {})}
        first={others.params?.required?.length ? ["params"] : []}
      />
    </fieldset>
  );
}
