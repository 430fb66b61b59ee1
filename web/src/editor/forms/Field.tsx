import { Button, NativeSelect, TextInput, UnstyledButton } from "@mantine/core";
import { IconArrowUp, IconPencil, IconPlus, IconX } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "../../ui/IconButton";
import { useEditor } from "../draft/context";
import { isMap, valueAt } from "../draft/values";
import { MistakesAt, useMistakes } from "../Mistakes";
import classes from "./Form.module.css";
import { useComingField } from "./focus";
import { Scalar } from "./Scalar";
import { blank, entrySchema, itemSchema, labelOf, type Schema, shapeFor, shapesOf, toText } from "./schema";
import { keyOf, partOf, rewrite, type Slot, useNextItem, write } from "./slot";

export interface FieldProps {
  schema: Schema;
  slot: Slot;
  value: unknown;
  label: string;
  /** It stays in the file when it is emptied, since its row or its node would go with it. */
  needed?: boolean;
  placeholder?: string;
}

/** Draws whatever a schema describes, in the shape that the file has. */
function Field(props: FieldProps) {
  if (props.schema.anyOf?.map(({ type }) => type).join() === "boolean,object") return <SwitchOrMap {...props} />;
  if (isSwitchOrList(props.schema)) return <SwitchOrList {...props} />;
  const schema = shapeFor(props.schema, props.value);
  if (schema.type === "array") return <List {...props} schema={schema} />;
  if (schema.type !== "object") return <Scalar {...props} schema={schema} />;
  if (!schema.properties) {
    // A map that is an item of a list has no label of its own, so a frame tells it from the next.
    const isItem = /^\d+$/.test(props.slot.path.at(-1) ?? "");
    return (
      <div className={isItem ? classes.group : undefined}>
        <Entries {...props} schema={schema} />
      </div>
    );
  }
  return (
    <div className={classes.group}>
      <Properties {...props} schema={schema} prune={!props.needed} first={Object.keys(schema.properties).slice(0, 1)} />
    </div>
  );
}

const positions = [
  { value: "", label: "Default" },
  { value: "true", label: "On" },
  { value: "false", label: "Off" },
  { value: "map", label: "On, with settings" },
];

/** A value that is true, false or a map of settings, as a sandbox is. */
function SwitchOrMap({ schema, slot, value, label }: FieldProps) {
  const { session } = useEditor();
  const settings = shapeFor(schema, {});
  return (
    <div className={classes.rows}>
      <NativeSelect
        size="xs"
        aria-label={label}
        data={positions}
        value={isMap(value) ? "map" : toText(value)}
        onChange={({ target: { value: chosen } }) =>
          write(session, slot, chosen === "map" ? {} : chosen ? chosen === "true" : undefined)
        }
      />
      {isMap(value) ? (
        <div className={classes.group}>
          <Properties schema={settings} slot={slot} value={value} first={Object.keys(settings.properties ?? {})} />
        </div>
      ) : (
        <MistakesAt path={slot.path} deep />
      )}
    </div>
  );
}

const isSwitchOrList = ({ anyOf }: Schema) => anyOf?.[0]?.type === "boolean" && anyOf.at(-1)?.type === "array";

const answers = [
  { value: "", label: "Default" },
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
  { value: "list", label: "Also these" },
];

/** A value that is true, false or a list, as a sandbox's network is. */
function SwitchOrList({ schema, slot, value, label }: FieldProps) {
  const { session } = useEditor();
  const listed = value !== undefined && typeof value !== "boolean";
  return (
    <div className={classes.rows}>
      <NativeSelect
        size="xs"
        aria-label={label}
        data={answers}
        value={listed ? "list" : toText(value)}
        onChange={({ target: { value: chosen } }) =>
          write(session, slot, chosen === "list" ? [] : chosen ? chosen === "true" : undefined)
        }
      />
      {listed ? (
        <Field schema={{ ...schema, anyOf: schema.anyOf?.slice(1) }} slot={slot} value={value} label="Hosts" />
      ) : (
        <MistakesAt path={slot.path} deep />
      )}
    </div>
  );
}

const toList = (value: unknown) => (Array.isArray(value) ? value : [value]);
const toOneValue = (value: unknown) => (Array.isArray(value) && value.length <= 1 ? (value[0] ?? "") : value);

/** Switches between one value and a list of them, where both are allowed and nothing would be lost. */
function ShapeSwitch({ schema, slot, value, label }: FieldProps) {
  const { session } = useEditor();
  const list = Array.isArray(value);
  if (typeof value === "boolean" && isSwitchOrList(schema)) return null;
  if (!shapesOf(schema)?.some(({ type }) => type === "array") || value === undefined || (list && value.length > 1))
    return null;
  const words = list ? "Make it one value" : "Make it a list";
  return (
    <UnstyledButton
      className={classes.shape}
      aria-label={`${words}: ${label}`}
      onClick={() => rewrite(session, slot, list ? toOneValue : toList)}
    >
      {words}
    </UnstyledButton>
  );
}

function Labelled({
  name,
  title,
  action,
  ...field
}: FieldProps & { name: string; title: ReactNode; action?: ReactNode }) {
  return (
    <div className={classes.field} data-key={name}>
      <div className={classes.label}>
        {title}
        <ShapeSwitch {...field} />
        {action}
      </div>
      <Field {...field} />
      {field.schema.description && <p className={classes.help}>{field.schema.description}</p>}
    </div>
  );
}

interface PropertiesProps extends Pick<FieldProps, "schema" | "slot" | "value"> {
  /** The keys that lead, and are shown even while they are not set. */
  first: string[];
  /** Keys that are edited elsewhere, and shown only when asked for or mistaken. */
  folded?: string[];
  prune?: boolean;
}

/** The keys of a map that are set, and a button for each one that could be. */
export function Properties({ schema, slot, value, first, folded = [], prune = false }: PropertiesProps) {
  const { session } = useEditor();
  const { element, focusWhenDrawn } = useComingField();
  const known = new Map(Object.entries(schema.properties ?? {}));
  const mistaken = useMistakes(slot.path, true).map(({ path }) => path[slot.path.length]);
  const present = Object.keys(isMap(value) ? value : {}).filter(
    (key) => !folded.includes(key) || mistaken.includes(key),
  );
  // A field stays where it is once it is shown, also while it is empty.
  const [seen, setSeen] = useState<string[]>([]);
  const shown = [...new Set([...first, ...(schema.required ?? []), ...seen, ...present])].filter(
    (key) => known.has(key) || present.includes(key),
  );
  if (shown.some((key) => !seen.includes(key))) setSeen([...new Set([...seen, ...shown])]);
  const nameOf = (key: string) => known.get(key)?.title ?? (known.has(key) ? labelOf(key) : key);
  const more = [...known.keys()].filter((key) => !shown.includes(key));

  return (
    <div ref={element} className={classes.fields}>
      <MistakesAt path={slot.path} />
      {shown.map((key) => {
        const part = partOf(slot, key, prune);
        const label = nameOf(key);
        return (
          <Labelled
            key={key}
            name={key}
            title={label}
            label={label}
            schema={known.get(key) ?? {}}
            slot={part}
            value={valueAt(value, [key])}
            needed={!prune && schema.required?.includes(key)}
            action={
              !known.has(key) && (
                <IconButton icon={IconX} label={`Remove ${key}`} onClick={() => write(session, part, undefined)} />
              )
            }
          />
        );
      })}
      {more.length > 0 && (
        <div className={classes.more}>
          {more.map((key) => (
            <UnstyledButton
              key={key}
              aria-label={`Set ${nameOf(key)}`}
              title={known.get(key)?.description}
              onClick={() => {
                setSeen([...seen, key]);
                focusWhenDrawn(key);
              }}
            >
              {valueAt(value, [key]) === undefined ? <IconPlus size={11} /> : <IconPencil size={11} />}
              {nameOf(key)}
            </UnstyledButton>
          ))}
        </div>
      )}
    </div>
  );
}

function List({ schema, slot, value, label, needed }: FieldProps) {
  const { session } = useEditor();
  const items: unknown[] = Array.isArray(value) ? value : [];
  const item = itemSchema(schema);
  const maps = item.type === "object";
  const next = useNextItem(slot);
  const rows = items.map((_, index) => partOf(slot, index, !needed));
  return (
    <div className={classes.rows}>
      {/* A list of plain values ends in an empty row, which becomes an item as it is typed in. */}
      {(maps ? rows : [...rows, next]).map((row, index) => (
        <div key={keyOf(row)} className={classes.row}>
          <Field
            schema={item}
            slot={row}
            value={items[index]}
            label={`${label} ${index + 1}`}
            needed
            placeholder={row === next ? "Add…" : undefined}
          />
          <div className={classes.rowActions}>
            {index < items.length && (
              <IconButton
                icon={IconX}
                label={`Remove ${label} ${index + 1}`}
                onClick={() => write(session, row, undefined)}
              />
            )}
            {maps && index > 0 && (
              <IconButton
                icon={IconArrowUp}
                label={`Move ${label} ${index + 1} up`}
                onClick={() => session.edit({ op: "raise", item: row.address.item })}
              />
            )}
          </div>
        </div>
      ))}
      {maps && (
        <Button aria-label={`Add to ${label}`} onClick={() => write(session, next, blank(item))}>
          Add
        </Button>
      )}
      <MistakesAt path={slot.path} />
    </div>
  );
}

/** A map whose keys people choose, such as inputs or env. */
function Entries({ schema, slot, value, label }: FieldProps) {
  const { session } = useEditor();
  const { element, focusWhenDrawn } = useComingField();
  const [name, setName] = useState("");
  const entries = isMap(value) ? value : {};

  async function add() {
    const key = name.trim();
    if (!key) return;
    focusWhenDrawn(key);
    if (Object.hasOwn(entries, key) || (await write(session, partOf(slot, key, true), blank(entrySchema(schema, key)))))
      setName((now) => (now === name ? "" : now));
    else focusWhenDrawn(undefined);
  }

  return (
    <div ref={element} className={classes.rows}>
      {Object.entries(entries).map(([key, held]) => {
        const part = partOf(slot, key, true);
        return (
          <Labelled
            key={key}
            name={key}
            title={<code className="truncate">{key}</code>}
            label={`${label} ${key}`}
            schema={entrySchema(schema, key)}
            slot={part}
            value={held}
            needed
            action={<IconButton icon={IconX} label={`Remove ${key}`} onClick={() => write(session, part, undefined)} />}
          />
        );
      })}
      <div className={classes.row}>
        <TextInput
          size="xs"
          flex={1}
          data-own-undo
          aria-label={`New name in ${label}`}
          placeholder="New name"
          value={name}
          onChange={({ target }) => {
            setName(target.value);
            focusWhenDrawn(undefined);
          }}
          onKeyDown={({ key }) => key === "Enter" && add()}
        />
        <IconButton icon={IconPlus} label={`Add to ${label}`} onClick={add} />
      </div>
      <MistakesAt path={slot.path} />
    </div>
  );
}
