import { Button, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import {
  IconPlayerPause,
  IconPlayerPlay,
  IconPlayerStop,
  IconPlayerTrackPrev,
  IconRotateClockwise,
} from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, unwrap } from "../api/client";
import { queryClient } from "../api/queryClient";
import { liveKey } from "../api/runQueries";
import type { Run } from "../api/types";
import { workflowPath } from "../app/paths";
import { RewindDialog } from "../rewind/RewindDialog";
import { isInline } from "../runs/origin";
import { useCan } from "../session/useSession";
import { FormDialog, field } from "../ui/FormDialog";
import { notifyFailure } from "../ui/notify";
import { useRunUrl } from "./useRunUrl";

const reread = (run: Run) => queryClient.invalidateQueries({ queryKey: liveKey(run.id) });

export function RunActions({ run }: { run: Run }) {
  const [cancelling, cancel] = useDisclosure();
  const [resuming, resume] = useDisclosure();
  const { rewind, change } = useRunUrl();
  const steer = useMutation({
    mutationFn: (action: "pause" | "resume") =>
      unwrap(api.POST(`/api/v1/runs/{run}/${action}`, { params: { path: { run: run.id } } })),
    onSuccess: () => reread(run),
    onError: notifyFailure,
  });
  const resumeFrom = useMutation({
    mutationFn: (from: string) =>
      unwrap(api.POST("/api/v1/runs/{run}/resume", { params: { path: { run: run.id }, query: { from } } })),
    onSuccess: () => reread(run).then(resume.close),
  });
  if (!useCan("operator", run.project_name)) return null;

  const ended = run.ended_at !== undefined;
  const from = run.parent ? undefined : run.resume_from;
  const held = run.status === "paused" || run.pausing;
  return (
    <>
      {(held || run.resumable) && (
        <Button
          leftSection={<IconPlayerPlay size={14} />}
          loading={steer.isPending}
          onClick={() => steer.mutate("resume")}
        >
          {run.resumable ? "Resume from the failure" : "Resume"}
        </Button>
      )}
      {from && (
        <Button leftSection={<IconPlayerPlay size={14} />} onClick={resume.open}>
          Resume from {from}…
        </Button>
      )}
      {!ended && !held && !run.ending && (
        <Button
          leftSection={<IconPlayerPause size={14} />}
          loading={steer.isPending}
          onClick={() => steer.mutate("pause")}
        >
          Pause
        </Button>
      )}
      {!ended && (
        <Button leftSection={<IconPlayerStop size={14} />} onClick={cancel.open}>
          {run.ending ? "Stop now" : "Cancel"}
        </Button>
      )}
      {run.rewindable && (
        <Button leftSection={<IconPlayerTrackPrev size={14} />} onClick={() => change({ rewind: "last" })}>
          Rewind…
        </Button>
      )}
      {ended && run.project_name && !isInline(run) && (
        <Button
          component={Link}
          to={workflowPath(run.project_name, run.workflow, "", { start: run.id })}
          leftSection={<IconRotateClockwise size={14} />}
        >
          Run again
        </Button>
      )}
      {rewind && <RewindDialog run={run} from={rewind} onClose={() => change({ rewind: undefined })} />}
      {resuming && from && (
        <FormDialog
          title={`Resume from ${from}?`}
          submit={`Run ${from} again`}
          state={resumeFrom}
          onSubmit={() => resumeFrom.mutate(from)}
          onClose={resume.close}
        >
          <p>
            In this run, {run.rolled_back}, and may have undone earlier work. So <code>{from}</code> runs again, with
            all that follows it. An approval before it is asked for again.
          </p>
        </FormDialog>
      )}
      {cancelling && !ended && <CancelDialog run={run} onClose={cancel.close} />}
    </>
  );
}

function CancelDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const cancel = useMutation({
    mutationFn: (reason?: string) =>
      unwrap(api.POST("/api/v1/runs/{run}/cancel", { params: { path: { run: run.id } }, body: { reason } })),
    onSuccess: () => reread(run).then(onClose),
  });
  return (
    <FormDialog
      title="Cancel this run?"
      submit="Cancel the run"
      dismiss="Keep it"
      danger
      state={cancel}
      onSubmit={(form) => cancel.mutate(field(form, "reason"))}
      onClose={onClose}
    >
      <p>
        {run.ending
          ? "The run is already ending. This also stops the nodes that always run, such as a cleanup."
          : "Running steps are stopped, and only the nodes that always run still do. A cancelled run cannot be resumed."}
      </p>
      <TextInput name="reason" label="Reason" placeholder="Optional" data-autofocus />
    </FormDialog>
  );
}
