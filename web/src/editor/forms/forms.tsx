import { Group } from "@mantine/core";
import { IconCopy, IconTrash } from "@tabler/icons-react";
import type { GraphEdge } from "../../api/types";
import { plural } from "../../ui/format";
import { IconButton } from "../../ui/IconButton";
import { Tag } from "../../ui/Tag";
import { useBoard } from "../canvas/Board";
import { edgeLook } from "../canvas/vocabulary";
import { type Selection, useDraft } from "../draft/context";
import { isMap, transitionPath, valueAt } from "../draft/values";
import { Properties } from "./Field";
import { FormFrame } from "./FormFrame";
import type { Schema } from "./schema";
import { useSlot } from "./slot";
import { TriggersForm } from "./TriggersForm";

export function SelectionActions({ copies }: { copies: boolean }) {
  const board = useBoard();
  return (
    <>
      {copies && <IconButton icon={IconCopy} label="Duplicate" onClick={() => board.duplicate()} />}
      <IconButton icon={IconTrash} label="Delete" onClick={() => board.remove()} />
    </>
  );
}

export function WorkflowForm({ schema }: { schema: Schema }) {
  const slot = useSlot([]);
  const value = useDraft((draft) => draft.value);
  // Nodes have the canvas and triggers a form of their own, and anchors only make sense in the text.
  const settings = (map: unknown) =>
    Object.fromEntries(
      Object.entries(isMap(map) ? map : {}).filter(([key]) => key !== "nodes" && key !== "on" && !key.startsWith("x-")),
    );
  return (
    <FormFrame title="Workflow settings">
      <Properties
        schema={{ properties: settings(schema.properties) as Schema["properties"] }}
        slot={slot}
        value={settings(value)}
        first={["description", "inputs", "mode"]}
      />
      <TriggersForm schema={schema.properties?.on ?? {}} />
    </FormFrame>
  );
}

export function EdgeForm({ edge, schema }: { edge: GraphEdge; schema: Schema }) {
  const path = transitionPath(edge);
  const slot = useSlot(path ?? []);
  const value = useDraft((draft) => path && valueAt(draft.value, path));
  const { label, tone } = edgeLook(edge);
  return (
    <FormFrame title={`${edge.from} → ${edge.to}`} actions={<SelectionActions copies={false} />}>
      <Group>
        <Tag tone={tone}>{label}</Tag>
      </Group>
      {path ? (
        <Properties schema={schema} slot={slot} value={value} first={["when", "on"]} />
      ) : (
        <p>
          <b>{edge.to}</b> starts only once <b>{edge.from}</b> has opened the way.
        </p>
      )}
      <p className="muted">To insert a node here, choose one from the bar above.</p>
    </FormFrame>
  );
}

export function SeveralForm({ nodes, edges }: Selection) {
  const counts = [nodes.length > 0 && plural(nodes.length, "node"), edges.length > 0 && plural(edges.length, "edge")];
  return (
    <FormFrame title={counts.filter(Boolean).join(" and ")} actions={<SelectionActions copies={nodes.length > 0} />}>
      <p className="muted">They move, and are copied or deleted, together.</p>
      <Group gap={4}>
        {[...nodes, ...edges].slice(0, 60).map((id) => (
          <Tag key={id}>{id}</Tag>
        ))}
      </Group>
    </FormFrame>
  );
}
