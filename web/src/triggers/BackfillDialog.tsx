import { TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "../api/client";
import { queryClient } from "../api/queryClient";
import { BACKFILL, schedulesQuery, ticksQuery } from "../api/triggerQueries";
import type { Schedule, Tick } from "../api/types";
import { FormDialog } from "../ui/FormDialog";
import { capitalize, formatCount, plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { notify } from "../ui/notify";

const PREVIEW_DELAY = 300;

export function BackfillDialog({ schedule, onClose }: { schedule: Schedule; onClose: () => void }) {
  const { project, workflow, id, timezone, overlap } = schedule;
  const [range, setRange] = useState({ from: "", to: "" });
  const [settled] = useDebouncedValue(range, PREVIEW_DELAY);
  const preview = useQuery({ ...ticksQuery(schedule, settled), enabled: Boolean(settled.from && settled.to) });
  const backfill = useMutation({
    mutationFn: () =>
      unwrap(api.POST(BACKFILL, { params: { path: { project, workflow, schedule: id } }, body: range })),
    onSuccess({ queued }) {
      notify(queued > 0 ? `Queued ${plural(queued, "tick")}.` : "Every tick has had its run, or is queued already.");
      onClose();
      return queryClient.invalidateQueries({ queryKey: schedulesQuery(project).queryKey });
    },
  });
  const end = (name: "from" | "to") => (
    <TextInput
      required
      type="datetime-local"
      label={capitalize(name)}
      data-autofocus={name === "from" || undefined}
      value={range[name]}
      onChange={({ target }) => {
        backfill.reset();
        setRange({ ...range, [name]: target.value });
      }}
    />
  );
  return (
    <FormDialog
      title={`Backfill ${workflow}`}
      submit="Backfill"
      state={backfill}
      onSubmit={() => backfill.mutate()}
      onClose={onClose}
    >
      <p>
        Runs each tick in the range that has had no run, the oldest first and{" "}
        {overlap === "allow" ? "a few at a time" : "one at a time"}. The times are in {timezone}.
      </p>
      {end("from")}
      {end("to")}
      {preview.error && !backfill.error && <Notice tone="warn">{capitalize(preview.error.message)}.</Notice>}
      {preview.data && <Notice>{describeTicks(preview.data.ticks)}</Notice>}
    </FormDialog>
  );
}

function describeTicks(ticks: Tick[]): string {
  const toRun = ticks.filter(({ fate }) => fate !== "started" && fate !== "due");
  return `The range has ${plural(ticks.length, "tick")}, and ${formatCount(toRun.length)} will run.`;
}
