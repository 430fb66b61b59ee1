import { Button, Switch } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { webhookUrl } from "../../api/addresses";
import { nameOf } from "../../files/names";
import { Copyable } from "../../ui/Copyable";
import { Folded } from "../../ui/Folded";
import { viewerZone } from "../../ui/format";
import { useDraft, useEditor } from "../draft/context";
import { valueAt } from "../draft/values";
import { MistakesAt } from "../Mistakes";
import { type FieldProps, Properties } from "./Field";
import classes from "./Form.module.css";
import { useComingField } from "./focus";
import { ScheduleForm } from "./ScheduleForm";
import type { Schema } from "./schema";
import { keyOf, partOf, useNextItem, useSlot, write } from "./slot";
import { withLists, withParams } from "./triggerSchema";

const NEW_SCHEDULE = { cron: "0 9 * * 1-5", timezone: viewerZone === "UTC" ? undefined : viewerZone };
const FIRST_SHOWN = 10;

/** The workflow's `on`: its schedules, and a switch each for pushes, pull requests and a webhook. */
export function TriggersForm({ schema }: { schema: Schema }) {
  const { session } = useEditor();
  const triggers = partOf(useSlot([]), "on", false);
  const on = useDraft((draft) => valueAt(draft.value, ["on"]));
  const inputs = useDraft((draft) => valueAt(draft.value, ["inputs"]));
  const name = useDraft((draft) => nameOf(draft.rename_to ?? session.at.file));
  const part = (key: string) => ({
    schema: schema.properties?.[key] ?? {},
    slot: partOf(triggers, key, true),
    value: valueAt(on, [key]),
  });
  const [schedule, push, webhook] = [part("schedule"), part("push"), part("webhook")];
  const pull = part("pull_request");
  return (
    <section aria-label="Triggers" className={`${classes.fields} ${classes.connections}`}>
      <div className={classes.rows}>
        <div className={classes.label}>Triggers</div>
        <MistakesAt path={["on"]} />
        {Object.keys(typeof on === "object" && on ? on : {})
          .filter((key) => !Object.hasOwn(schema.properties ?? {}, key))
          .map((key) => (
            <MistakesAt key={key} path={["on", key]} deep />
          ))}
        <Schedules {...schedule} schema={withParams(schedule.schema.items ?? {}, inputs, { expressions: false })} />
      </div>
      <Switched {...push} label="On a push" starts={{}}>
        <Properties {...push} schema={withLists(push.schema, push.value)} first={["branches", "tags", "paths"]} />
      </Switched>
      <Switched {...pull} label="On a pull request" starts={{}}>
        <Properties {...pull} schema={withLists(pull.schema, pull.value)} first={["branches", "paths"]} />
      </Switched>
      <Switched {...webhook} label="On a webhook" starts={{ secret: "WEBHOOK_SECRET" }}>
        <Properties
          {...webhook}
          schema={withParams(webhook.schema, inputs, { expressions: true })}
          first={["secret", "if"]}
        />
        <div className={classes.field}>
          <div className={classes.label}>URL</div>
          <Copyable noun="the URL">{webhookUrl(session.at.project, name)}</Copyable>
          <p className={classes.help}>It takes deliveries once this is committed and the secret has a value.</p>
        </div>
      </Switched>
    </section>
  );
}

function Schedules({ schema, slot, value }: Omit<FieldProps, "label">) {
  const { session } = useEditor();
  const { element, focusWhenDrawn } = useComingField();
  const [added, setAdded] = useState(0);
  const items: unknown[] = Array.isArray(value) ? value : [];
  const next = useNextItem(slot);

  async function add() {
    focusWhenDrawn(`Schedule ${items.length + 1}`);
    setAdded(items.length + 1);
    if (!(await write(session, next, NEW_SCHEDULE))) focusWhenDrawn(undefined);
  }

  function form([index, item]: [number, unknown]) {
    const row = partOf(slot, index, true);
    return <ScheduleForm key={keyOf(row)} schema={schema} slot={row} value={item} label={`Schedule ${index + 1}`} />;
  }
  const all = [...items.entries()];
  // One that has just been added is shown even at the end of a folded list.
  const last = added > FIRST_SHOWN ? all.splice(added - 1) : [];
  return (
    <div ref={element} className={classes.rows}>
      <Folded items={all} noun="schedule" first={FIRST_SHOWN}>
        {(shown) => shown.map(form)}
      </Folded>
      {last.map(form)}
      <MistakesAt path={slot.path} />
      <Button leftSection={<IconPlus size={14} />} onClick={add}>
        Add a schedule
      </Button>
    </div>
  );
}

/** A map whose mere presence means something. `starts` is what switching it on writes. */
function Switched({
  schema,
  slot,
  value,
  label,
  starts,
  children,
}: FieldProps & { starts: object; children: ReactNode }) {
  const { session } = useEditor();
  const isOn = value !== undefined;
  return (
    <div className={classes.rows}>
      <Switch
        size="xs"
        label={label}
        description={schema.description}
        classNames={{ label: classes.label, description: classes.help }}
        checked={isOn}
        onChange={() => write(session, slot, isOn ? undefined : starts)}
      />
      {isOn && <div className={`${classes.group} ${classes.fields}`}>{children}</div>}
    </div>
  );
}
