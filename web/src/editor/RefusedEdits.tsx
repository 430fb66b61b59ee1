import { Group } from "@mantine/core";
import { CodeBlock } from "../ui/CodeBlock";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { TextButton } from "../ui/TextButton";
import { useDraft, useEditor } from "./draft/context";
import type { FieldEdit } from "./draft/FieldEdits";
import { pathOf } from "./draft/identity";
import { useStore } from "./draft/store";
import { valueAt } from "./draft/values";
import { toText } from "./forms/schema";

/** What was typed in a form and refused. It stays here until the person lets go of it, since its form may be gone. */
export function RefusedEdits() {
  const edits = useStore(useEditor().session.fields, (state) => state.edits);
  return edits.filter(({ refusal }) => refusal).map((edit) => <RefusedEdit key={edit.id} edit={edit} />);
}

function RefusedEdit({ edit }: { edit: FieldEdit }) {
  const { fields } = useEditor().session;
  const current = useDraft((draft) => {
    const path = pathOf(draft.ids, edit.address);
    return path && toText(valueAt(draft.value, path));
  });
  return (
    <Notice tone="bad">
      <b>{edit.label} is not saved.</b> {capitalize(edit.refusal ?? "")}.
      <Group align="flex-start" gap={10} my={4} grow>
        <Version title="You typed" text={edit.text} />
        {current !== undefined && <Version title="The draft has" text={current} />}
      </Group>
      <Group gap={12}>
        {current !== undefined && <TextButton onClick={() => fields.insist(edit)}>Use mine</TextButton>}
        <TextButton onClick={() => fields.discard(edit.id)}>Discard mine</TextButton>
      </Group>
    </Notice>
  );
}

function Version({ title, text }: { title: string; text: string }) {
  return (
    <div>
      <p className="muted">{title}</p>
      <CodeBlock>{text || "(nothing)"}</CodeBlock>
    </div>
  );
}
