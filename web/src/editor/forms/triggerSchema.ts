import { isMap, valueAt } from "../draft/values";
import type { Schema } from "./schema";

const SCALAR: Schema = { type: ["string", "number", "boolean"] };

function schemaOfInput(input: unknown): Schema {
  const [type, choices] = [valueAt(input, ["type"]), valueAt(input, ["choices"])];
  if (type === "list") return { type: "array", items: SCALAR };
  if (type === "number" || type === "boolean") return { type };
  return { type: "string", enum: Array.isArray(choices) ? choices.map(String) : undefined };
}

/** A trigger's keys, where params has a field for each of the workflow's inputs. With no inputs, it is not offered. */
export function withParams(trigger: Schema, inputs: unknown, { expressions }: { expressions: boolean }): Schema {
  const { params, ...others } = trigger.properties ?? {};
  const declared = Object.entries(isMap(inputs) ? inputs : {});
  if (declared.length === 0) return { ...trigger, properties: others };
  const fields = declared.map(([name, input]) => [
    name,
    { title: name, ...(expressions ? { ...SCALAR, "x-expression": "template" } : schemaOfInput(input)) },
  ]);
  const required = declared.filter(([, input]) => valueAt(input, ["default"]) === undefined).map(([name]) => name);
  const described = {
    type: "object",
    description: params?.description,
    properties: Object.fromEntries(fields),
    required,
  };
  return { ...trigger, properties: { ...trigger.properties, params: described } };
}

/** A push's keys. Each that takes globs is a list, unless the file has it as one. */
export function withLists(push: Schema, value: unknown): Schema {
  const properties = Object.entries(push.properties ?? {}).map(([key, schema]) => [
    key,
    !schema.enum && (valueAt(value, [key]) === undefined || Array.isArray(valueAt(value, [key])))
      ? { type: "array", items: { type: "string" }, description: schema.description }
      : schema,
  ]);
  return { ...push, properties: Object.fromEntries(properties) };
}
