import { Button } from "@mantine/core";
import { IconArrowsSplit, IconChevronDown, IconPencil } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useParams } from "react-router";
import { forPages } from "../api/advice";
import { goalQuery } from "../api/goalQueries";
import type { GoalPage as Goal } from "../api/types";
import { address, runPath } from "../app/paths";
import { useCan } from "../session/useSession";
import { Folded } from "../ui/Folded";
import { capitalize } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { LookIcon } from "../ui/StatusIcon";
import { useTitle } from "../ui/useTitle";
import { Headline, Scroller, WorkspaceHeader } from "../ui/Workspace";
import { Criteria } from "./Criteria";
import { GoalFacts } from "./GoalFacts";
import classes from "./Goals.module.css";
import { EditGoalDialog, SplitDialog } from "./goalDialogs";
import { MoveMenu } from "./MoveMenu";
import { Review } from "./Review";
import { Round } from "./Round";
import { Split } from "./Split";
import { useMoves } from "./useMoves";
import { stateLooks } from "./words";

export function GoalPage() {
  const { goal = "" } = useParams();
  return <Loaded query={useQuery(goalQuery(goal))}>{(goal) => <GoalView key={goal.id} goal={goal} />}</Loaded>;
}

function GoalView({ goal }: { goal: Goal }) {
  useTitle(`${goal.id} ${goal.title}`);
  const trail = [{ label: "Goals", to: "/goals" }];
  if (goal.project_name)
    trail.push({ label: goal.project_name, to: address(["goals"], { project: goal.project_name }) });
  return (
    <Scroller>
      <WorkspaceHeader trail={trail} title={goal.id} actions={<Actions goal={goal} />}>
        <Headline icon={<LookIcon look={stateLooks[goal.state]} size={20} />}>{goal.title}</Headline>
      </WorkspaceHeader>
      <div className={classes.goal}>
        <div className={classes.stack}>
          <Standing goal={goal} />
          {goal.split && <Split split={goal.split} />}
          {goal.description && (
            <Section title="Description">
              <p className="prose">{goal.description}</p>
            </Section>
          )}
          {goal.acceptance?.length ? (
            <Section title="Acceptance criteria">
              <Criteria criteria={goal.acceptance} />
            </Section>
          ) : null}
          {goal.comment && (
            <Section title="Last comment">
              <p className="prose">{goal.comment}</p>
            </Section>
          )}
          <Review key={goal.review} goal={goal} />
          <Section title="Rounds">
            {goal.rounds.length === 0 && (
              <p className="muted">None yet. A round starts when a server claims the goal.</p>
            )}
            <Folded items={goal.rounds.toReversed()} noun="round" first={5}>
              {(shown) =>
                shown.map((round) => (
                  <Round
                    key={round.number}
                    round={round}
                    underReview={Boolean(goal.review) && round.run === goal.run}
                  />
                ))
              }
            </Folded>
          </Section>
        </div>
        <GoalFacts goal={goal} />
      </div>
    </Scroller>
  );
}

function Standing({ goal: { why, reason, state, run, review, moves, split } }: { goal: Goal }) {
  // A question that is on the page needs no notice.
  const isAsked = Boolean(split?.request) || moves.some(({ action }) => action === "accept");
  return (
    <>
      {reason && <Notice tone={state === "failed" ? "bad" : "neutral"}>{capitalize(reason)}</Notice>}
      {why && !isAsked && (
        <Notice tone={why.cause === "refusal" ? "warn" : "neutral"}>
          <b>Waiting:</b> {forPages(why.text)}.{" "}
          {why.cause === "person" && run && !review && (
            <Link className="link" to={runPath(run)}>
              Open its run
            </Link>
          )}
        </Notice>
      )}
    </>
  );
}

function Actions({ goal }: { goal: Goal }) {
  const [dialog, setDialog] = useState<"edit" | "split">();
  const moves = useMoves();
  const editable = useCan("operator", goal.project_name) && goal.state !== "done";
  const close = () => setDialog(undefined);
  return (
    <>
      {editable && (
        <Button leftSection={<IconPencil size={14} />} onClick={() => setDialog("edit")}>
          Edit…
        </Button>
      )}
      {goal.may_split && (
        <Button leftSection={<IconArrowsSplit size={14} />} onClick={() => setDialog("split")}>
          Split…
        </Button>
      )}
      <MoveMenu goal={goal} onMove={moves.start}>
        <Button rightSection={<IconChevronDown size={14} />}>Move</Button>
      </MoveMenu>
      {moves.dialog}
      {dialog === "edit" && <EditGoalDialog goal={goal} onClose={close} />}
      {dialog === "split" && <SplitDialog goal={goal} onClose={close} />}
    </>
  );
}
