import { Radio, Stack, TextInput } from "@mantine/core";
import type { Preview } from "../../api/types";
import { type CommitChoices, useDraft, useEditor, useView } from "../draft/context";

/** Where a commit is to go: the person's choice, or else the likeliest. `branch` is undefined for the tracked one. */
export function useDestination({ refusal }: Preview) {
  const proposal = useDraft((draft) => draft.proposal);
  const choices = useView((state) => state.commit);
  const allowed = { tracked: refusal === undefined, proposal: proposal !== undefined, new: true };
  const likeliest = proposal?.resumed ? "proposal" : allowed.tracked ? "tracked" : "new";
  const target = choices?.target && allowed[choices.target] ? choices.target : likeliest;
  const branches = { tracked: undefined, proposal: proposal?.branch, new: choices?.newBranch?.trim() ?? "" };
  return { target, branch: branches[target] };
}

export function Destination({ preview }: { preview: Preview }) {
  const { view } = useEditor();
  const { target } = useDestination(preview);
  const proposal = useDraft((draft) => draft.proposal);
  const newBranch = useView((state) => state.commit?.newBranch ?? "");
  // The server takes the name of the tracked branch to mean that branch, so the form must not send it as a new one.
  const mistake =
    newBranch.trim() === preview.branch ? `${preview.branch} is the tracked branch. Choose another name.` : "";
  return (
    <>
      <Radio.Group
        label="Commit to"
        value={target}
        onChange={(value) => view.choose({ target: value as CommitChoices["target"] })}
      >
        <Stack gap={8} mt={6}>
          <Radio
            value="tracked"
            label={`${preview.branch}, the tracked branch`}
            disabled={preview.refusal !== undefined}
          />
          {proposal && <Radio value="proposal" label={`${proposal.branch}, on top of the last commit there`} />}
          <Radio value="new" label="A new branch" />
        </Stack>
      </Radio.Group>
      {target === "new" && (
        <TextInput
          label="Branch"
          required
          pattern=".*\S.*"
          ref={(input) => input?.setCustomValidity(mistake)}
          error={mistake}
          value={newBranch}
          onChange={(event) => view.choose({ newBranch: event.target.value })}
        />
      )}
    </>
  );
}
