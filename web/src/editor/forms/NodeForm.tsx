import { Button, UnstyledButton } from "@mantine/core";
import { IconCode, IconPencil, IconRoute } from "@tabler/icons-react";
import type { Forecast, GraphNode } from "../../api/types";
import { IconButton } from "../../ui/IconButton";
import { Notice } from "../../ui/Notice";
import { Tag } from "../../ui/Tag";
import { edgeLook, effectLooks } from "../canvas/vocabulary";
import { graphOf, useDraft, useEditor, useView } from "../draft/context";
import { valueAt } from "../draft/values";
import classes from "./Form.module.css";
import { FormFrame } from "./FormFrame";
import { SelectionActions } from "./forms";
import { NodeFields } from "./NodeFields";
import type { Schema } from "./schema";
import { useSlot } from "./slot";

export function NodeForm({ node: { id, kind, line }, schema }: { node: GraphNode; schema: Schema }) {
  const { view } = useEditor();
  const path = ["nodes", id];
  const slot = useSlot(path);
  const value = useDraft((draft) => valueAt(draft.value, path));
  const verdict = useView((state) => state.verdicts?.get(id));
  const actions = (
    <>
      <IconButton icon={IconPencil} label="Rename" onClick={() => view.set({ dialog: "rename" })} />
      <IconButton icon={IconCode} label="Show it in the YAML" onClick={() => view.showLine(line)} />
      <SelectionActions copies />
    </>
  );
  return (
    <FormFrame title={id} actions={actions}>
      {verdict && <Verdict verdict={verdict} />}
      {kind === "decision" && valueAt(value, ["transitions"]) === undefined && (
        <Notice>A decision picks a branch. Drag from its ? handle to each one, or use Connect below.</Notice>
      )}
      <NodeFields schema={schema} slot={slot} value={value} kind={kind} onCanvas />
      <Connections node={id} leadsOn={kind !== "end"} />
    </FormFrame>
  );
}

function Verdict({ verdict: { effect, rule, reason, answered_by, after } }: { verdict: Forecast }) {
  const { label, tone } = effectLooks[effect];
  return (
    <Notice>
      <Tag tone={tone}>{effect === "depends" ? "Depends on the run" : label}</Tag> <code>{rule}</code>
      <p>{reason}</p>
      {answered_by && <p className="muted">The approval {answered_by} can answer this too.</p>}
      {after?.length ? <p className="muted">After it has run: {after.join(", ")}.</p> : null}
    </Notice>
  );
}

function Connections({ node, leadsOn }: { node: string; leadsOn: boolean }) {
  const { view } = useEditor();
  const edges = useDraft((draft) => graphOf(draft).edges).filter(({ from, to }) => from === node || to === node);
  return (
    <div className={`${classes.field} ${classes.connections}`}>
      <div className={classes.label}>Edges</div>
      {edges.map((edge) => (
        <UnstyledButton
          key={edge.id}
          className={classes.connection}
          onClick={() => view.set({ selection: { nodes: [], edges: [edge.id] }, field: {} })}
        >
          <span className="truncate">
            <span className="muted">{edge.from === node ? "To" : "From"}</span>{" "}
            {edge.from === node ? edge.to : edge.from}
          </span>
          <Tag tone={edgeLook(edge).tone}>{edgeLook(edge).label}</Tag>
        </UnstyledButton>
      ))}
      {leadsOn && (
        <Button mt={4} leftSection={<IconRoute size={14} />} onClick={() => view.set({ dialog: "connect" })}>
          Connect…
        </Button>
      )}
    </div>
  );
}
