import { capitalize, inWords } from "../../ui/format";
import { isMap } from "../draft/values";

/** The part of JSON Schema that Sluice's schemas use. */
export interface Schema {
  type?: string | string[];
  /** Set where people chose the key, which is then shown as written, as are its choices. */
  title?: string;
  description?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  /** In a map whose keys people choose, the schemas of the keys that are not like the rest. */
  entries?: Record<string, Schema>;
  else?: Schema;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  "x-kinds"?: string[];
  "x-expression"?: "condition" | "template";
}

const ABBREVIATIONS = ["usd", "cpu"];

export const labelOf = (key: string) => (ABBREVIATIONS.includes(key) ? key.toUpperCase() : capitalize(inWords(key)));

const typesOf = (schema: Schema) => [schema.type ?? []].flat();

/** What is said of a value's expressions holds for its parts too. */
const within = (outer: Schema, inner: Schema = {}): Schema => ({ "x-expression": outer["x-expression"], ...inner });

export const itemSchema = (schema: Schema) => within(schema, schema.items);

export function entrySchema(schema: Schema, key = ""): Schema {
  if (schema.entries && Object.hasOwn(schema.entries, key)) return within(schema, schema.entries[key]);
  return within(schema, isMap(schema.additionalProperties) ? schema.additionalProperties : {});
}

/** The shapes that a value may choose from. One of any type, such as for_each, can be a list too. */
export const shapesOf = (schema: Schema): Schema[] | undefined =>
  schema.anyOf ?? (schema.type || schema.properties ? undefined : [{}, { type: "array" }]);

/** Of a value's shapes, the one that the file has. */
export function shapeFor(schema: Schema, value: unknown): Schema {
  const shapes = shapesOf(schema);
  if (!shapes) return schema;
  const type = Array.isArray(value) ? "array" : isMap(value) ? "object" : undefined;
  const fits = (shape: Schema) => (type ? shape.type === type : shape.type !== "array" && shape.type !== "object");
  return within(schema, shapes.find(fits) ?? shapes[0]);
}

/** What a new entry starts as. */
export function blank(schema: Schema): unknown {
  const shape = shapeFor(schema, undefined);
  if (shape.type === "object") return Object.fromEntries((shape.required ?? []).map((key) => [key, ""]));
  if (shape.type === "array") return [];
  return shape.enum?.[0] ?? "";
}

export const toText = (value: unknown) =>
  value === undefined || value === null ? "" : typeof value === "string" ? value : JSON.stringify(value);

/** A list as people write it in YAML, and as hints advise: `[linux, darwin]`. */
const WORD_LIST = /^\[ *[\w./-]+ *(, *[\w./-]+ *)*\]$/;

/** Reads what was typed. It stays text unless the schema, or the value that it replaces, is of another type. */
export function fromText(text: string, schema: Schema, before: unknown): unknown {
  const types = typesOf(schema);
  const typed = typeof before === "number" || typeof before === "boolean";
  if (types.includes("string") && !(typed && types.length > 1)) return text;
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === "object") return value && types.length === 0 ? value : text;
    // As a number, 1.10 would lose its last digit.
    return (types.length === 1 && typeof value === "number") || String(value) === text ? value : text;
  } catch {
    return types.length === 0 && WORD_LIST.test(text)
      ? text
          .slice(1, -1)
          .split(",")
          .map((word) => fromText(word.trim(), {}, undefined))
      : text;
  }
}
