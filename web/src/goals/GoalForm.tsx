import { NativeSelect, SimpleGrid, Textarea, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { workflowsQuery } from "../api/listQueries";
import type { GoalChange, GoalPage } from "../api/types";
import { FormDialog } from "../ui/FormDialog";
import { capitalize } from "../ui/format";
import { InputField } from "../workflows/InputField";
import { DependencyField } from "./DependencyField";
import { extraInputs, readChange } from "./goalFields";
import { qaWords } from "./words";

interface Props {
  title: string;
  submit: string;
  project: string;
  goal?: GoalPage;
  state: { isPending: boolean; error: Error | null };
  onSubmit: (change: GoalChange, form: FormData) => void;
  onClose: () => void;
  /** Fields that only a new goal has. */
  children?: ReactNode;
  footer?: ReactNode;
}

const unset = { value: "", label: "As the workflow says" };

export function GoalForm({ project, goal, state, onSubmit, children, footer, ...dialog }: Props) {
  const listed = useQuery(workflowsQuery(project));
  const workflows = listed.data ?? [];
  const [picked, setPicked] = useState(goal?.workflow);
  const [mistake, setMistake] = useState<Error | null>(null);
  const names = [...new Set([...workflows.map(({ name }) => name), ...(goal ? [goal.workflow] : [])])];
  const likely = names.length === 1 ? names[0] : names.find((name) => name === "goal");
  const name = names.find((name) => name === picked) ?? likely ?? "";
  const workflow = workflows.find((workflow) => workflow.name === name);
  const inputs = workflow && extraInputs(workflow.inputs, goal);
  const modes = new Set([...(workflow?.modes ?? []), ...(goal?.mode ? [goal.mode] : [])]);

  function submit(form: FormData) {
    try {
      setMistake(null);
      onSubmit(readChange(form, inputs, goal), form);
    } catch (error) {
      setMistake(error as Error);
    }
  }

  return (
    <FormDialog {...dialog} wide state={{ ...state, error: mistake ?? state.error ?? listed.error }} onSubmit={submit}>
      <TextInput name="title" label="Title" required maxLength={200} defaultValue={goal?.title} data-autofocus />
      <Textarea
        name="description"
        label="Description"
        autosize
        minRows={2}
        maxRows={10}
        defaultValue={goal?.description}
      />
      <Textarea
        name="acceptance"
        label="Acceptance criteria"
        placeholder="One a line"
        autosize
        minRows={2}
        maxRows={10}
        defaultValue={goal?.acceptance?.join("\n")}
      />
      <SimpleGrid cols={{ base: 2, sm: 3 }} spacing={12}>
        {children}
        <NativeSelect
          name="workflow"
          label="Workflow"
          required
          data={name ? names : [{ value: "", label: "Choose…" }, ...names]}
          value={name}
          onChange={({ target }) => setPicked(target.value)}
        />
        <TextInput
          name="priority"
          label="Priority"
          type="number"
          placeholder="0; higher is sooner"
          defaultValue={goal?.priority}
        />
        <TextInput name="feature" label="Feature" placeholder="None" maxLength={100} defaultValue={goal?.feature} />
        <TextInput
          name="order"
          label="Order in the feature"
          type="number"
          min={0}
          placeholder="Last"
          defaultValue={goal?.order}
        />
        <NativeSelect
          name="mode"
          label="Mode"
          data={[unset, ...[...modes].map((mode) => ({ value: mode, label: capitalize(mode) }))]}
          defaultValue={goal?.mode}
        />
        {(goal?.qa || workflow?.inputs.some((input) => input.name === "qa")) && (
          <NativeSelect
            name="qa"
            label="QA"
            data={[unset, ...Object.entries(qaWords).map(([value, label]) => ({ value, label }))]}
            defaultValue={goal?.qa}
          />
        )}
      </SimpleGrid>
      <DependencyField key={project} project={project} goal={goal} />
      {inputs?.map((input) => (
        <InputField
          key={`${name} ${input.name}`}
          input={input}
          value={goal?.params?.[input.name] ?? input.default}
          first={false}
        />
      ))}
      {footer}
    </FormDialog>
  );
}
