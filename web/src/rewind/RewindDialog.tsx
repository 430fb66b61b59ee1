import { Checkbox, Divider, NativeSelect } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "../api/client";
import { freshKey } from "../api/freshKey";
import { workflowQuery } from "../api/listQueries";
import { snapshotsQuery } from "../api/runQueries";
import type { Run, Snapshot } from "../api/types";
import { runPath } from "../app/paths";
import { FormDialog, field } from "../ui/FormDialog";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { InputField } from "../workflows/InputField";
import { readInputs } from "../workflows/inputs";
import { changedValues, fieldsFor } from "./inputs";

const nameOf = ({ when, node, item, visit, attempt }: Snapshot) =>
  [
    `${capitalize(when)} ${node}`,
    item?.slice(0, 40),
    visit > 1 && `visit ${visit}`,
    attempt > 1 && `attempt ${attempt}`,
  ]
    .filter(Boolean)
    .join(", ");

/** Starts a linked run. `from` names the snapshot to offer first; failing that, it is the one before the last step. */
export function RewindDialog({ run, from, onClose }: { run: Run; from: string; onClose: () => void }) {
  const navigate = useNavigate();
  const snapshots = useQuery(snapshotsQuery(run.id));
  const workflow = useQuery({
    ...workflowQuery(run.project_name ?? "", run.workflow),
    enabled: Boolean(run.project_name) && !run.draft,
  });
  const [latest, setLatest] = useState(false);
  const [key] = useState(freshKey);
  const declared = workflow.data?.inputs ?? [];
  const inputs = latest && workflow.data ? declared : fieldsFor(run.inputs, declared);
  const filled = { ...Object.fromEntries(declared.map((input) => [input.name, input.default])), ...run.inputs };

  const rewind = useMutation({
    async mutationFn(form: FormData) {
      const body = {
        snapshot: field(form, "snapshot") ?? "",
        latest,
        key,
        inputs: changedValues(readInputs(inputs, form), filled),
      };
      return unwrap(api.POST("/api/v1/runs/{run}/rewind", { params: { path: { run: run.id } }, body }));
    },
    onSuccess({ id }) {
      // Going back must not lead into this dialog.
      onClose();
      navigate(runPath(id));
    },
  });
  if (snapshots.isLoading || workflow.isLoading) return null;

  const moments = snapshots.data ?? [];
  const first = moments.find(({ id }) => id === from) ?? moments.findLast(({ when }) => when === "before");
  return (
    <FormDialog
      title="Rewind this run"
      submit="Start the new run"
      state={{ isPending: rewind.isPending, error: rewind.error ?? snapshots.error }}
      onSubmit={rewind.mutate}
      onClose={onClose}
    >
      <p className="muted">
        A new run starts from the files and state of that moment. Earlier nodes do not run again, and later approvals
        are asked again. This run stays as it is.
      </p>
      {snapshots.data?.length === 0 && <Notice>No step has started, so there is no snapshot yet.</Notice>}
      <NativeSelect
        name="snapshot"
        label="Start from"
        required
        withAsterisk={false}
        data-autofocus
        data={moments.map((snapshot) => ({ value: snapshot.id, label: nameOf(snapshot) }))}
        defaultValue={first?.id}
      />
      <Checkbox
        size="xs"
        label="Use the newer workflow, as the tracked branch has it now"
        checked={latest}
        onChange={() => setLatest(!latest)}
      />
      {inputs.length > 0 && <Divider />}
      {inputs.map((input) => (
        <InputField key={input.name} input={input} value={filled[input.name]} first={false} />
      ))}
    </FormDialog>
  );
}
