import { Button, Group, NativeSelect } from "@mantine/core";
import { capitalize } from "../../ui/format";
import { MistakesAt, useMistakes } from "../Mistakes";
import { ExpressionInput } from "./ExpressionInput";
import type { FieldProps } from "./Field";
import classes from "./Form.module.css";
import { fromText, labelOf, type Schema } from "./schema";
import { TextField } from "./TextField";
import { useEnvironments, useNames } from "./useNames";
import { useTyping } from "./useTyping";

const yesOrNo = [
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
];

const choicesOf = (schema: Schema) =>
  schema.type === "boolean"
    ? yesOrNo
    : schema.enum?.map((choice) => ({ value: choice, label: schema.title ? choice : labelOf(choice) }));

const LONG = ["description", "run", "check", "ready"];

/** One value: a choice, an expression or plain text. */
export function Scalar({ schema, slot, value, label, needed, placeholder }: FieldProps) {
  const { text, refusal, type, flush } = useTyping(slot, value, label, (typed) =>
    typed === "" && !needed ? undefined : fromText(typed, schema, value),
  );
  const invalid = useMistakes(slot.path, true).length > 0 || refusal !== undefined;
  const names = useNames(slot.path);
  const environments = useEnvironments(slot.path);
  const choices = names?.map((name) => ({ value: name, label: name })) ?? choicesOf(schema);
  const expression = schema["x-expression"];
  const key = slot.path.at(-1) ?? "";
  const unset = placeholder ?? (needed ? "Choose…" : names && key !== "channel" ? "None" : "Default");

  function choose(choice: string) {
    type(choice);
    flush();
  }

  return (
    <div className={classes.scalar}>
      {choices ? (
        <NativeSelect
          size="xs"
          aria-label={label}
          value={text}
          error={invalid}
          data={[
            ...(needed && text ? [] : [{ value: "", label: unset }]),
            ...choices,
            ...(text && !choices.some((choice) => choice.value === text) ? [text] : []),
          ]}
          onChange={({ target }) => choose(target.value)}
        />
      ) : expression ? (
        <ExpressionInput
          label={label}
          place={{ path: slot.path, bare: expression === "condition" }}
          text={text}
          placeholder={placeholder}
          invalid={invalid}
          onType={type}
          onBlur={flush}
        />
      ) : (
        <TextField
          label={label}
          text={text}
          long={LONG.includes(key)}
          prose={key === "description"}
          placeholder={placeholder}
          invalid={invalid}
          onType={type}
          onBlur={flush}
        />
      )}
      {environments.length > 0 && !environments.includes(text) && (
        <Group gap={4} mt={4}>
          {environments.map((name) => (
            <Button key={name} size="compact-xs" aria-label={`Deploy to ${name}`} onClick={() => choose(name)}>
              {name}
            </Button>
          ))}
        </Group>
      )}
      {refusal && (
        <p role="alert" className={classes.mistake}>
          {capitalize(refusal)}
        </p>
      )}
      <MistakesAt path={slot.path} deep />
    </div>
  );
}
