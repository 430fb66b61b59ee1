import { Radio, Select, Stack, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { api } from "../api/client";
import { about } from "../api/fileQueries";
import { useFormKey } from "../api/useFormKey";
import { runPath } from "../app/paths";
import { FileNameField } from "../files/FileNameField";
import { NewFileDialog } from "../files/NewFile";
import { nameOf } from "../files/names";
import { FormDialog, field } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { InputField } from "../workflows/InputField";
import { readInputs } from "../workflows/inputs";
import { useBoard } from "./canvas/Board";
import { type Link, links } from "./canvas/vocabulary";
import { CommitDialog } from "./commit/CommitDialog";
import { graphOf, useDraft, useEditor, useView } from "./draft/context";
import { NameField } from "./NameField";

export function Dialogs() {
  const { session, view } = useEditor();
  const dialog = useView((state) => state.dialog);
  const node = useView((state) => state.selection.nodes.at(-1));
  const kind = useDraft((draft) => draft.kind);
  switch (dialog) {
    case "commit":
      return <CommitDialog />;
    case "try":
      return <TryDialog />;
    case "connect":
      return node && <ConnectDialog from={node} />;
    case "rename":
      return <RenameDialog node={node} />;
    case "rename-file":
      return <RenameFileDialog />;
    case "copy-file":
      return (
        <NewFileDialog
          kind={kind}
          projects={[session.at.project]}
          original={session.at.file}
          onClose={view.closeDialog}
        />
      );
    case "discard":
      return <DiscardDialog />;
  }
}

/** The props of a dialog that does something with its form, and closes if that works. */
function useSubmit(action: (form: FormData) => Promise<unknown>) {
  const { view } = useEditor();
  const { dialog } = view.state;
  const state = useMutation({
    mutationFn: action,
    onSuccess: () => view.state.dialog === dialog && view.closeDialog(),
  });
  return { state, onSubmit: (form: FormData) => state.mutate(form), onClose: view.closeDialog };
}

function RenameDialog({ node }: { node?: string }) {
  const { session, view } = useEditor();
  const submit = useSubmit(async (form) => {
    const name = field(form, "name") ?? "";
    if (name !== node) await session.apply({ op: "rename", from: node, name });
    view.closeDialog();
    view.goTo([name]);
  });
  return (
    <FormDialog title={`Rename ${node ?? ""}`} submit="Rename" {...submit}>
      <NameField name={node} />
    </FormDialog>
  );
}

function ConnectDialog({ from }: { from: string }) {
  const { view } = useEditor();
  const board = useBoard();
  const nodes = useDraft((draft) => graphOf(draft).nodes);
  const submit = useSubmit(async (form) => {
    await board.connect(from, field(form, "to") ?? "", field(form, "link") as Link);
    view.closeDialog();
  });
  return (
    <FormDialog title={`Connect ${from}`} submit="Connect" {...submit}>
      <Select
        name="to"
        label="To"
        description="A node before this one makes a loop."
        required
        searchable
        selectFirstOptionOnChange
        data-autofocus
        limit={30}
        nothingFoundMessage="No such node"
        data={nodes.map(({ id }) => id)}
      />
      <Radio.Group name="link" label="As" defaultValue="dependency">
        <Stack gap={8} mt={6}>
          {(["dependency", "condition", "failure"] as const).map((link) => (
            <Radio key={link} value={link} label={links[link].label} description={links[link].hint} />
          ))}
        </Stack>
      </Radio.Group>
    </FormDialog>
  );
}

function RenameFileDialog() {
  const { session, view } = useEditor();
  const name = nameOf(useDraft((draft) => draft.rename_to ?? draft.file));
  const submit = useSubmit(async (form) => {
    await session.apply({ op: "rename_file", name: field(form, "name") });
    view.set({ dialog: "commit" });
  });
  return (
    <FormDialog title={`Rename ${name}`} submit="Review the commit" {...submit}>
      <FileNameField name={name} />
    </FormDialog>
  );
}

function DiscardDialog() {
  const { session } = useEditor();
  return (
    <FormDialog
      title="Discard the draft?"
      submit="Discard"
      danger
      {...useSubmit(() => session.apply({ op: "discard" }))}
    >
      <p>The draft goes back to what is committed. It is shared, so other people’s changes go too.</p>
    </FormDialog>
  );
}

function TryDialog() {
  const { session } = useEditor();
  const navigate = useNavigate();
  const inputs = useDraft((draft) => draft.inputs);
  const send = useFormKey();
  const submit = useSubmit(async (form) => {
    const body = { inputs: readInputs(inputs, form), meta: field(form, "meta"), version: await session.flush() };
    const run = await send(body, (key) =>
      api.POST("/api/v1/projects/{project}/draft/runs", { ...about(session.at), body: { ...body, key } }),
    );
    navigate(runPath(run.id));
  });
  return (
    <FormDialog title="Try this draft" submit="Start the run" {...submit}>
      <Notice>
        It runs for real, under the committed policies, and is marked as a draft. It takes an admin, unless every step
        stays in the default sandbox.
      </Notice>
      {inputs.map((input, index) => (
        <InputField key={input.name} input={input} value={input.default} first={index === 0} />
      ))}
      <TextInput name="meta" label="Note" placeholder="Optional" data-autofocus />
    </FormDialog>
  );
}
