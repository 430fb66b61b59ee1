import { Button, Checkbox, Divider, NativeSelect } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { ApiError, api } from "../api/client";
import { workflowQuery } from "../api/listQueries";
import { snapshotsQuery } from "../api/runQueries";
import type { Run, Snapshot, Values } from "../api/types";
import { useFormKey } from "../api/useFormKey";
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

/** The start of a node's latest visit, before any of its items or attempts. */
function startOf(node: string | undefined, snapshots: Snapshot[]) {
  const starts = snapshots.filter((snapshot) => snapshot.when === "before" && snapshot.node === node);
  return starts.find(({ visit }) => visit === starts.at(-1)?.visit);
}

/** The node that a failed run has to do again: the one that a rollback undid, or else the one that failed. */
const troubleOf = ({ status, resume_from, order, nodes }: Run) =>
  status === "failed"
    ? (resume_from ?? order.find((id) => nodes[id]?.status === "failed" && !nodes[id].optional))
    : undefined;

/** Starts a linked run. `from` names the snapshot to offer first; failing that, it is the one before the failure or the last step. */
export function RewindDialog({ run, from, onClose }: { run: Run; from: string; onClose: () => void }) {
  const navigate = useNavigate();
  const snapshots = useQuery(snapshotsQuery(run.id));
  const workflow = useQuery({
    ...workflowQuery(run.project_name ?? "", run.workflow),
    enabled: Boolean(run.project_name) && !run.draft,
  });
  const [latest, setLatest] = useState(false);
  const [chosen, setChosen] = useState<string>();
  const send = useFormKey();
  const declared = workflow.data?.inputs ?? [];
  const inputs = latest && workflow.data ? declared : fieldsFor(run.inputs, declared);
  const filled: Values = { ...Object.fromEntries(declared.map((input) => [input.name, input.default])), ...run.inputs };

  const rewind = useMutation({
    async mutationFn(form: FormData) {
      const typed = readInputs(inputs, form);
      const emptied = inputs.find(({ name }) => !(name in typed) && typeof filled[name] === "number");
      if (emptied) throw new Error(`${emptied.name} needs a number. A rewind cannot take an input away.`);
      const body = { snapshot: field(form, "snapshot") ?? "", latest, inputs: changedValues(typed, filled) };
      const params = { path: { run: run.id } };
      return send(body, (key) => api.POST("/api/v1/runs/{run}/rewind", { params, body: { ...body, key } }));
    },
    onSuccess({ id }) {
      // Going back must not lead into this dialog.
      onClose();
      navigate(runPath(id));
    },
  });
  if (snapshots.isLoading || workflow.isLoading) return null;

  const moments = snapshots.data ?? [];
  const first =
    moments.find(({ id }) => id === from) ??
    startOf(troubleOf(run), moments) ??
    moments.findLast(({ when }) => when === "before");
  const needed = rewind.error instanceof ApiError ? rewind.error.rewindBefore : undefined;
  const offered = startOf(needed, moments);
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
        value={chosen ?? first?.id}
        onChange={({ target }) => setChosen(target.value)}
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
      {offered && (
        <Button
          onClick={() => {
            setChosen(offered.id);
            rewind.reset();
          }}
        >
          Start from before {offered.node} instead
        </Button>
      )}
    </FormDialog>
  );
}
