import type { NodeKind } from "../../api/types";
import { kindLooks } from "../../graph/kinds";
import { isMap, valueAt } from "../draft/values";
import type { Schema } from "./schema";

const EXPRESSION: Schema = { "x-expression": "template" };

const GROUP_OUTPUTS: Schema = {
  type: "object",
  description: "Values that the group returns.",
  additionalProperties: EXPRESSION,
};

/** The kind of a node that the graph does not have, since it is in a group. */
export function kindOf(node: unknown): NodeKind {
  if (valueAt(node, ["nodes"]) !== undefined) return "group";
  const kinds = Object.keys(kindLooks) as NodeKind[];
  return kinds.find((kind) => kind !== "group" && valueAt(node, [kind]) !== undefined) ?? "decision";
}

/** The keys that a node of one kind can have, but for the nodes of a group. */
export function schemaOfNode(all: Schema, kind: NodeKind, node: unknown): Schema {
  const properties = Object.fromEntries(
    Object.entries(all.properties ?? {}).filter(([key, property]) =>
      key in kindLooks ? key === kind : (property["x-kinds"]?.includes(kind) ?? true),
    ),
  );
  delete properties.nodes;
  if (properties.matrix) properties.matrix = schemaOfMatrix(properties.matrix, valueAt(node, ["matrix"]));
  // The outputs of a group are values, and those of any other node are types.
  if (properties.outputs && kind === "group") {
    properties.outputs = GROUP_OUTPUTS;
  } else if (properties.outputs) {
    properties.outputs = { ...properties.outputs, ...all.else?.properties?.outputs };
  }
  // A wait for a length of time takes neither. One that is set stays in the form, beside its mistake.
  if (kind === "wait" && valueAt(node, ["wait"]) !== "callback") {
    for (const key of ["timeout", "outputs"]) if (valueAt(node, [key]) === undefined) delete properties[key];
  }
  // Only a group has a workflow's kinds of workspace.
  if (properties.workspace && kind !== "group") properties.workspace = { ...properties.workspace, enum: ["own"] };
  const outputs = valueAt(node, ["outputs"]);
  // A fallback is an answer, so it has a field for each output.
  if (properties.fallback && isMap(outputs) && isMap(valueAt(node, ["fallback"]) ?? {})) {
    const fields = Object.entries(outputs).map(([name, type]) => [name, schemaOfOutput(type)]);
    properties.fallback = { ...properties.fallback, type: "object", properties: Object.fromEntries(fields) };
  }
  return { properties, required: [kind] };
}

/** A matrix is a map of lists. An expression may stand in for one list, or for the whole. */
function schemaOfMatrix(matrix: Schema, value: unknown): Schema {
  if (value !== undefined && value !== null && !isMap(value)) return { ...matrix, type: "string" };
  const combinations: Schema = { type: "array", items: { type: "object", ...EXPRESSION }, ...EXPRESSION };
  const entries: Record<string, Schema> = { include: combinations, exclude: combinations };
  for (const [name, list] of Object.entries(value ?? {})) {
    if (typeof list === "string") entries[name] = { type: "string" };
  }
  return { ...matrix, type: "object", additionalProperties: { type: "array" }, entries };
}

function schemaOfOutput(type: unknown): Schema {
  if (Array.isArray(type))
    return type.every((choice) => typeof choice === "string") ? { type: "string", enum: type } : {};
  if (type === "string") return { type, "x-expression": "template" };
  return type === "number" || type === "boolean" ? { type } : {};
}

/** The keys that lead a node's form, set or not. */
export function leadingKeys(kind: NodeKind, node: unknown): string[] {
  if (kind === "merge" || kind === "pull_request") return [kind, "message", "description"];
  if (kind === "group") return ["description"];
  if (kind === "capability") return [kind, "with", "description"];
  if (kind !== "agent" && kind !== "plan") return [kind, "description"];
  return [kind, valueAt(node, ["prompt_file"]) === undefined ? "prompt" : "prompt_file", "description"];
}
