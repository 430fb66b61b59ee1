import { Textarea } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useCallback, useState } from "react";
import { api, unwrap } from "../api/client";
import { goalQuery } from "../api/goalQueries";
import type { Goal } from "../api/types";
import { refreshLists } from "../live/refresh";
import { FormDialog, field } from "../ui/FormDialog";
import { Hash } from "../ui/Hash";
import { Notice } from "../ui/Notice";
import { notify, notifyFailure } from "../ui/notify";
import { declineMeaning, type Move, moveWords, stateLooks } from "./words";

interface Wish {
  goal: Goal;
  move: Move;
  comment?: string;
}

export function useMoveGoal() {
  return useMutation({
    mutationFn({ goal, move: { to, action }, comment }: Wish) {
      // With what the person saw, the server refuses a move that has been overtaken. A cancel is meant for any stage.
      const seen = action === "cancel" ? {} : { from: goal.state, request: goal.review };
      const params = { path: { goal: goal.id } };
      return unwrap(api.POST("/api/v1/goals/{goal}/move", { params, body: { to, comment, ...seen } }));
    },
    onSuccess: ({ id, state }, { goal }) =>
      notify(
        state === goal.state ? `Your decision on ${id} is recorded.` : `${id} has moved to ${stateLooks[state].label}.`,
        "goals",
      ),
    onSettled: refreshLists,
  });
}

/** Makes a goal's moves, with the dialog of those that are confirmed. It outlives a card that changes column. */
export function useMoves() {
  const [asked, setAsked] = useState<Wish>();
  const { mutate } = useMoveGoal();
  const start = useCallback(
    (goal: Goal, move: Move) =>
      moveWords[move.action].asks ? setAsked({ goal, move }) : mutate({ goal, move }, { onError: notifyFailure }),
    [mutate],
  );
  return { start, dialog: asked && <MoveDialog {...asked} onClose={() => setAsked(undefined)} /> };
}

function MoveDialog({ goal, move, onClose }: Wish & { onClose: () => void }) {
  const moving = useMoveGoal();
  const { asks } = moveWords[move.action];
  const cancels = move.action === "cancel";
  return (
    <FormDialog
      title={`${asks?.verb} ${goal.id}: ${goal.title}`}
      submit={`${asks?.verb} the goal`}
      dismiss={cancels ? "Keep it" : undefined}
      danger={cancels}
      state={moving}
      onSubmit={(form) => moving.mutate({ goal, move, comment: field(form, "comment") }, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p>{move.action === "decline" ? declineMeaning(goal) : asks?.meaning}</p>
      {cancels && <AlreadyMerged goal={goal.id} />}
      <Textarea
        name="comment"
        label={asks?.comment}
        placeholder="Optional"
        autosize
        minRows={2}
        maxRows={8}
        data-autofocus
      />
    </FormDialog>
  );
}

/** It follows the goal while the dialog is open, since the merge may come meanwhile. */
function AlreadyMerged({ goal }: { goal: string }) {
  const rounds = useQuery(goalQuery(goal)).data?.rounds ?? [];
  const commit = rounds.flatMap(({ merged }) => merged ?? []).at(-1);
  if (!commit) return null;
  return (
    <Notice tone="warn">
      Its change is already merged, as <Hash of={commit} />. Cancelling does not revert that.
    </Notice>
  );
}
