import { Checkbox, Divider, Group, NativeSelect, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { runQuery } from "../api/runQueries";
import type { Mode, Workflow } from "../api/types";
import { isTriggered } from "../runs/origin";
import { FormDialog, field } from "../ui/FormDialog";
import { capitalize } from "../ui/format";
import { Hash } from "../ui/Hash";
import { Notice } from "../ui/Notice";
import { InputField } from "./InputField";
import { readInputs } from "./inputs";
import { useStartRun } from "./useStartRun";

interface Props {
  workflow: Workflow;
  /** An earlier run, whose inputs, mode, branch and note fill the form. */
  like?: string;
  onClose: () => void;
}

export function StartDialog({ workflow, like, onClose }: Props) {
  const earlier = useQuery({ ...runQuery(like ?? ""), enabled: like !== undefined });
  const start = useStartRun(workflow.project, workflow.name, { replace: true });
  const [mistake, setMistake] = useState<Error | null>(null);
  if (earlier.isLoading) return null;

  function submit(form: FormData) {
    const mode = field(form, "mode") as Mode | undefined;
    try {
      const inputs = readInputs(workflow.inputs, form);
      setMistake(null);
      start.mutate({
        inputs,
        mode: mode === workflow.mode ? undefined : mode,
        ref: field(form, "ref"),
        meta: field(form, "meta"),
        no_reuse: form.has("no_reuse") || undefined,
      });
    } catch (error) {
      setMistake(error as Error);
    }
  }

  const given = new Map(Object.entries(earlier.data?.inputs ?? {}));
  // A trigger's note says what started that run, which is not true of this one.
  const note = earlier.data && !isTriggered(earlier.data) ? earlier.data.meta : undefined;
  return (
    <FormDialog
      title={`Run ${workflow.name}`}
      submit="Start the run"
      state={{ isPending: start.isPending, error: mistake ?? start.error }}
      onSubmit={submit}
      onClose={onClose}
    >
      {!workflow.valid && workflow.in_force && (
        <Notice tone="warn">
          The workflow has mistakes, so this runs its last good version, from <Hash of={workflow.in_force} />.
        </Notice>
      )}
      {earlier.data && <Notice>Filled in from run {like}. The new run uses the workflow as it stands now.</Notice>}
      {earlier.error && <Notice tone="warn">Run {like} could not be read, so these are the defaults.</Notice>}
      {workflow.inputs.map((input, index) => (
        <InputField key={input.name} input={input} value={given.get(input.name) ?? input.default} first={index === 0} />
      ))}
      {workflow.inputs.length > 0 && <Divider />}
      <Group grow align="flex-start">
        <NativeSelect
          name="mode"
          label="Mode"
          data={workflow.modes.map((mode) => ({ value: mode, label: capitalize(mode) }))}
          defaultValue={workflow.modes.find((mode) => mode === earlier.data?.mode) ?? workflow.mode}
        />
        {workflow.takes_ref && (
          <TextInput
            name="ref"
            label="Branch or commit"
            placeholder="The tracked branch"
            defaultValue={earlier.data?.branch ?? earlier.data?.tag ?? earlier.data?.commit}
          />
        )}
      </Group>
      <TextInput name="meta" label="Note" placeholder="Optional" defaultValue={note} data-autofocus />
      <Checkbox
        name="no_reuse"
        label="Run without reuse, even the steps whose sources have not changed"
        defaultChecked={earlier.data?.no_reuse}
      />
    </FormDialog>
  );
}
