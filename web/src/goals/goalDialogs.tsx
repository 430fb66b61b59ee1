import { NativeSelect, Textarea } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { ApiError, api, isPassing, unwrap } from "../api/client";
import { goalQuery } from "../api/goalQueries";
import { queryClient } from "../api/queryClient";
import type { GoalChange, GoalPage } from "../api/types";
import { useFormKey } from "../api/useFormKey";
import { refreshLists } from "../live/refresh";
import { changedValues } from "../rewind/inputs";
import { ValueList } from "../ui/Facts";
import { FormDialog, field } from "../ui/FormDialog";
import { notify } from "../ui/notify";
import { Section } from "../ui/Page";
import { useUrlState } from "../ui/useUrlState";
import { GoalForm } from "./GoalForm";
import { heldOf, seenIn, withoutUnset } from "./goalFields";
import { stateLooks } from "./words";

export function AddGoalDialog({ projects, onClose }: { projects: string[]; onClose: () => void }) {
  const [url] = useUrlState();
  const [project, setProject] = useState(projects.find((name) => name === url.project) ?? projects[0] ?? "");
  const send = useFormKey();
  const add = useMutation({
    mutationFn: (fields: GoalChange & { backlog: boolean }) =>
      send([project, fields], (key) =>
        api.POST("/api/v1/projects/{project}/goals", { params: { path: { project } }, body: { ...fields, key } }),
      ),
    onSuccess({ id }) {
      notify(`Added ${id}.`, "goals");
      refreshLists();
      onClose();
    },
  });
  return (
    <GoalForm
      title="Add a goal"
      submit="Add the goal"
      project={project}
      state={add}
      onSubmit={(change, form) => add.mutate({ ...change, backlog: field(form, "state") === "backlog" })}
      onClose={onClose}
    >
      <NativeSelect
        name="state"
        label="Starts in"
        data={(["todo", "backlog"] as const).map((value) => ({ value, label: stateLooks[value].label }))}
      />
      <NativeSelect
        label="Project"
        data={projects}
        value={project}
        onChange={({ target }) => setProject(target.value)}
      />
    </GoalForm>
  );
}

interface Props {
  goal: GoalPage;
  onClose: () => void;
}

export function EditGoalDialog({ goal: live, onClose }: Props) {
  // The form is compared with the goal that filled it.
  const [goal] = useState(live);
  // After a refusal the dialog shows what someone else has saved, and the next save knowingly replaces that.
  const [seen, setSeen] = useState(live);
  const [theirs, setTheirs] = useState<GoalChange>();
  // These saves got no answer, so each may have gone through.
  const unanswered = useRef<GoalChange[]>([]);
  const readAgain = () => queryClient.fetchQuery({ ...goalQuery(goal.id), staleTime: 0 });
  const edit = useMutation({
    async mutationFn(typed: GoalChange) {
      const saved = unanswered.current.length > 0 ? heldOf(unanswered.current, await readAgain()) : {};
      // A field that was saved, and then put back in the form, has to be put back in the goal too.
      const change = { ...seenIn(goal, saved), ...withoutUnset(typed) };
      const isSavedAlready = Object.keys(saved).length > 0 && Object.keys(changedValues(change, saved)).length === 0;
      if (isSavedAlready) return;
      const body = { ...change, was: { ...seenIn(seen, change), ...saved } };
      try {
        await unwrap(api.PATCH("/api/v1/goals/{goal}", { params: { path: { goal: goal.id } }, body }));
      } catch (error) {
        if (isPassing(error as Error)) unanswered.current.push(change);
        throw error;
      }
    },
    onSuccess: onClose,
    async onError(error, change) {
      if (!(error instanceof ApiError) || error.status !== 409) return;
      const now = await readAgain();
      setTheirs(changedValues(seenIn(now, change), seenIn(seen, change)));
      setSeen(now);
    },
    onSettled: refreshLists,
  });
  return (
    <GoalForm
      title={`Edit ${goal.id}`}
      submit="Save"
      project={goal.project_name ?? ""}
      goal={goal}
      state={edit}
      onSubmit={(change) => edit.mutate(change)}
      onClose={onClose}
      footer={
        theirs &&
        Object.keys(theirs).length > 0 && (
          <Section title="What they saved. Saving again replaces it">
            <ValueList values={theirs} />
          </Section>
        )
      }
    />
  );
}

export function SplitDialog({ goal, onClose }: Props) {
  const split = useMutation({
    mutationFn: (comment?: string) =>
      unwrap(api.POST("/api/v1/goals/{goal}/split", { params: { path: { goal: goal.id } }, body: { comment } })),
    onSuccess: onClose,
    onSettled: refreshLists,
  });
  return (
    <FormDialog
      title={`Split ${goal.id}`}
      submit="Ask the Steward"
      state={split}
      onSubmit={(form) => split.mutate(field(form, "comment"))}
      onClose={onClose}
    >
      <p>The Steward proposes smaller goals, in order. Nothing changes until a person accepts them.</p>
      <Textarea
        name="comment"
        label="What to keep in mind"
        placeholder="Optional"
        autosize
        minRows={2}
        maxRows={8}
        data-autofocus
      />
    </FormDialog>
  );
}
