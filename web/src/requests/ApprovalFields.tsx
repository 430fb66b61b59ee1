import { NativeSelect, Textarea, TextInput } from "@mantine/core";
import type { Field, Request } from "../api/types";
import { useKeptText } from "../ui/useKeptText";
import classes from "./RequestCard.module.css";

/** The text of each field, by name. The server reads it as the field's type. */
type Typed = Record<string, string>;

const hints: Partial<Record<Field["type"], string>> = { number: "A number", list: "a, b, or JSON", object: "JSON" };

/** What a person has typed into a request's fields. A field that they have not touched shows what others have approved, or what it must be. */
export function useTyped(request: Request): [Typed, (name: string, text: string) => void, () => void] {
  const [kept, keep] = useKeptText(`${request.id} fields`);
  const own: Typed = kept ? JSON.parse(kept) : {};
  const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  const approved = Object.entries(request.outputs ?? request.fixed ?? {}).map(([name, value]) => [name, asText(value)]);
  // What this person has typed stays, so that a click never approves values that have just slid under it.
  const typed = { ...Object.fromEntries(approved), ...own };
  return [typed, (name, text) => keep(JSON.stringify({ ...own, [name]: text })), () => keep("")];
}

interface Props {
  fields: Field[];
  typed: Typed;
  onChange: (name: string, text: string) => void;
}

export function ApprovalFields({ fields, typed, onChange }: Props) {
  return (
    <div className={classes.fields}>
      {fields.map(({ name, type, choices }) => {
        const menu = type === "boolean" ? ["true", "false"] : choices;
        const shared = {
          label: name,
          required: true,
          value: Object.hasOwn(typed, name) ? typed[name] : "",
          onChange: ({ target }: { target: { value: string } }) => onChange(name, target.value),
        };
        if (menu)
          return <NativeSelect key={name} {...shared} data={[{ value: "", label: "Choose…" }, ...new Set(menu)]} />;
        if (type === "number") return <TextInput key={name} {...shared} placeholder={hints.number} />;
        // A one-line field would silently drop the line breaks of a pasted value.
        return <Textarea key={name} {...shared} autosize maxRows={4} placeholder={hints[type]} />;
      })}
    </div>
  );
}
