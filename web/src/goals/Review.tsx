import { Button, Group, Textarea } from "@mantine/core";
import { IconCheck, IconX } from "@tabler/icons-react";
import type { Goal } from "../api/types";
import { Failure } from "../ui/Failure";
import { useKeptText } from "../ui/useKeptText";
import classes from "./Goals.module.css";
import { useMoveGoal } from "./useMoves";
import { declineMeaning, moveWords } from "./words";

/** Accepts or declines a goal, for a person who may. */
export function Review({ goal }: { goal: Goal }) {
  const [comment, setComment] = useKeptText(goal.review ?? goal.id);
  const moving = useMoveGoal();
  const moves = goal.moves.filter(({ action }) => action === "accept" || action === "decline");
  if (moves.length === 0) return null;
  return (
    <section aria-label="Review" className={classes.review}>
      <h2>Is the goal met?</h2>
      <Textarea
        autosize
        maxRows={8}
        aria-label="Comment"
        placeholder="Add a comment (optional)"
        value={comment}
        onChange={({ target }) => setComment(target.value)}
      />
      <Failure error={moving.error} />
      <Group gap={8}>
        {moves.map((move) => (
          <Button
            key={move.action}
            size="sm"
            variant={move.action === "accept" ? "filled" : "default"}
            leftSection={move.action === "accept" ? <IconCheck size={15} /> : <IconX size={15} />}
            disabled={moving.isPending || moving.isSuccess}
            onClick={() => moving.mutate({ goal, move, comment: comment.trim() || undefined })}
          >
            {moveWords[move.action].asks?.verb}
          </Button>
        ))}
      </Group>
      <p className="muted">{declineMeaning(goal)}</p>
    </section>
  );
}
