import { Button, NativeSelect, UnstyledButton } from "@mantine/core";
import { IconChevronDown, IconChevronRight, IconPencil, IconPlus, IconTrash } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { NodeKind } from "../../api/types";
import { kindLooks } from "../../graph/kinds";
import { FormDialog, field } from "../../ui/FormDialog";
import { IconButton } from "../../ui/IconButton";
import { Tag } from "../../ui/Tag";
import { starters } from "../canvas/vocabulary";
import { useEditor } from "../draft/context";
import { isMap, valueAt } from "../draft/values";
import { MistakesAt, useMistakes } from "../Mistakes";
import { NameField } from "../NameField";
import { Properties } from "./Field";
import classes from "./Form.module.css";
import { kindOf, leadingKeys, schemaOfNode } from "./nodeSchema";
import type { Schema } from "./schema";
import { keyOf, partOf, type Slot, write } from "./slot";

interface Props {
  /** The schema of a node of any kind. */
  schema: Schema;
  slot: Slot;
  value: unknown;
}

/** The keys of a node and, for a group, its nodes. `onCanvas` says that the node's edges are drawn there. */
export function NodeFields({ schema, slot, value, kind, onCanvas }: Props & { kind: NodeKind; onCanvas: boolean }) {
  const isGroup = kind === "group";
  const keys = Object.entries(isMap(value) ? value : {}).filter(([key]) => !isGroup || key !== "nodes");
  return (
    <>
      <Properties
        schema={schemaOfNode(schema, kind, value)}
        slot={slot}
        value={Object.fromEntries(keys)}
        first={leadingKeys(kind, value)}
        folded={onCanvas ? ["needs", "transitions"] : []}
      />
      {isGroup && <GroupNodes schema={schema} slot={slot} value={value} />}
    </>
  );
}

const kinds = (Object.keys(starters) as NodeKind[]).map((kind) => ({ value: kind, label: kindLooks[kind].label }));

/** The nodes of a group, each folded until it is opened. */
function GroupNodes({ schema, slot, value }: Props) {
  const { session } = useEditor();
  const [kind, setKind] = useState<NodeKind>("run");
  const [added, setAdded] = useState<string>();
  const list = partOf(slot, "nodes", false);
  const nodes = valueAt(value, ["nodes"]);
  const group = slot.path.at(-1);

  async function add() {
    const reply = await session.edit({
      op: "add",
      item: slot.address.item,
      path: slot.address.path,
      ...starters[kind],
    });
    setAdded(reply?.nodes?.[0]);
  }

  return (
    <div className={classes.rows} data-key="nodes">
      <div className={classes.label}>Nodes</div>
      {Object.entries(isMap(nodes) ? nodes : {}).map(([name, node]) => {
        const inner = partOf(list, name, false);
        return (
          <InnerNode key={keyOf(inner)} name={name} isNew={name === added} schema={schema} slot={inner} value={node} />
        );
      })}
      <MistakesAt path={list.path} />
      <div className={classes.row}>
        <NativeSelect
          size="xs"
          aria-label={`Kind of a new node in ${group}`}
          data={kinds}
          value={kind}
          onChange={({ target }) => setKind(target.value as NodeKind)}
        />
        <Button leftSection={<IconPlus size={14} />} aria-label={`Add a node to ${group}`} onClick={add}>
          Add
        </Button>
      </div>
    </div>
  );
}

function InnerNode({ name, isNew, schema, slot: found, value }: Props & { name: string; isNew: boolean }) {
  const { session } = useEditor();
  const [chosen, setChosen] = useState<boolean>();
  const [isRenaming, setRenaming] = useState(false);
  const hasMistakes = useMistakes(found.path, true).length > 0;
  const isOpen = chosen ?? isNew;
  // An edit goes by the node's identity, so it finds the node whatever that is called by then.
  const slot = found.identity ? { ...found, address: { item: found.identity.id, path: [] } } : found;
  const kind = kindOf(value);
  const Chevron = isOpen ? IconChevronDown : IconChevronRight;
  return (
    <fieldset aria-label={`Node ${name}`} className={`${classes.innerNode} ${classes.fields}`}>
      <div className={classes.innerHeading}>
        <UnstyledButton aria-label={`Edit ${name}`} aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
          <Chevron size={14} />
          <b className="truncate">{name}</b>
          {hasMistakes ? <Tag tone="bad">Mistake</Tag> : <span className="muted">{kindLooks[kind].label}</span>}
        </UnstyledButton>
        <IconButton icon={IconPencil} label={`Rename ${name}`} onClick={() => setRenaming(true)} />
        <IconButton icon={IconTrash} label={`Delete ${name}`} onClick={() => write(session, slot, undefined)} />
      </div>
      {isOpen && <NodeFields key={kind} schema={schema} slot={slot} value={value} kind={kind} onCanvas={false} />}
      {isRenaming && (
        <RenameDialog
          name={name}
          slot={slot}
          onClose={() => {
            // A new node is known by its name, and must not fold when it gets another.
            setChosen(isOpen);
            setRenaming(false);
          }}
        />
      )}
    </fieldset>
  );
}

function RenameDialog({ name, slot, onClose }: { name: string; slot: Slot; onClose: () => void }) {
  const { session } = useEditor();
  const { item, path } = slot.address;
  const state = useMutation({
    mutationFn: (form: FormData) => session.apply({ op: "rename", item, path, name: field(form, "name") }),
    onSuccess: onClose,
  });
  return (
    <FormDialog title={`Rename ${name}`} submit="Rename" state={state} onSubmit={state.mutate} onClose={onClose}>
      <NameField name={name} />
    </FormDialog>
  );
}
