import { Button, Textarea } from "@mantine/core";
import { IconCheck, IconRotateClockwise, IconX } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { useId } from "react";
import { api, unwrap } from "../api/client";
import type { Choice, Decided, InboxItem } from "../api/types";
import { refreshLists } from "../live/refresh";
import { useCan } from "../session/useSession";
import { Failure } from "../ui/Failure";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { useKeptText } from "../ui/useKeptText";
import { ApprovalFields, useTyped } from "./ApprovalFields";
import classes from "./RequestCard.module.css";
import { UNPRICED } from "./words";

const looks = {
  approve: { icon: IconCheck, variant: "filled" },
  retry: { icon: IconRotateClockwise, variant: "default" },
  reject: { icon: IconX, variant: "default" },
};

interface Props {
  item: InboxItem;
  /** What the choices come to, where the page can say it more plainly than the request. */
  meanings?: Record<Choice, string>;
  onDecided: (decided: Decided) => void;
}

export function DecisionForm({ item, meanings, onDecided }: Props) {
  const id = useId();
  const [comment, setComment] = useKeptText(item.request.id);
  const { fields } = item.request;
  const [typed, setTyped, forgetTyped] = useTyped(item.request);
  const decide = useMutation({
    mutationFn: (choice: Choice) =>
      unwrap(
        api.POST("/api/v1/requests/{request}/decision", {
          params: { path: { request: item.request.id } },
          body: {
            choice,
            comment: comment.trim() || undefined,
            outputs: fields && choice === "approve" ? typed : undefined,
          },
        }),
      ),
    onSuccess(decided) {
      setComment("");
      forgetTyped();
      onDecided(decided);
    },
    onSettled: refreshLists,
  });
  const raiseLabel = item.request.rule === UNPRICED ? "Go on" : "Raise the budget";
  const nameOf = (choice: Choice) => (choice === "retry" && item.request.budget ? raiseLabel : capitalize(choice));
  const closed = decide.isSuccess && decide.data.state !== "open";
  if (!useCan("operator", item.project)) {
    return (
      <div className={classes.decision}>
        <Notice>Your role lets you read this request. It takes an operator to decide it.</Notice>
      </div>
    );
  }
  return (
    <div className={classes.decision}>
      {fields && <ApprovalFields fields={fields} typed={typed} onChange={setTyped} />}
      <Textarea
        autosize
        maxRows={5}
        aria-label="Comment"
        placeholder="Add a comment (optional)"
        value={comment}
        onChange={({ target }) => setComment(target.value)}
      />
      <Failure error={decide.error} />
      <div className={classes.choices}>
        {item.options.map(({ choice, refusal }) => {
          const { icon: Icon, variant } = looks[choice];
          return (
            <Button
              key={choice}
              size="sm"
              variant={variant}
              leftSection={<Icon size={15} />}
              aria-describedby={id + choice}
              disabled={refusal !== undefined || closed || decide.isPending}
              loading={decide.isPending && decide.variables === choice}
              onClick={() => decide.mutate(choice)}
            >
              {nameOf(choice)}
            </Button>
          );
        })}
      </div>
      <ul className={classes.meanings}>
        {item.options.map(({ choice, meaning, refusal }) => (
          <li key={choice} id={id + choice}>
            <b>{refusal ? `You cannot ${choice}` : nameOf(choice)}:</b> {refusal ?? meanings?.[choice] ?? meaning}
          </li>
        ))}
      </ul>
    </div>
  );
}
