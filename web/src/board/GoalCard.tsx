import { ActionIcon } from "@mantine/core";
import {
  IconArrowDown,
  IconArrowUp,
  IconDots,
  IconFolder,
  IconHourglass,
  IconRepeat,
  IconStack2,
} from "@tabler/icons-react";
import { memo } from "react";
import { Link } from "react-router";
import { forPages } from "../api/advice";
import type { Goal } from "../api/types";
import { goalPath } from "../app/paths";
import { MoveMenu } from "../goals/MoveMenu";
import type { Move } from "../goals/words";
import { capitalize } from "../ui/format";
import { Meta, MetaItem } from "../ui/Meta";
import classes from "./Board.module.css";

interface Props {
  goal: Goal;
  showsProject: boolean;
  selected: boolean;
  onSelect?: (goals: Goal[], selected: boolean) => void;
  onDrag: (goal?: Goal) => void;
  onMove: (goal: Goal, move: Move) => void;
}

export const GoalCard = memo(function GoalCard({ goal, showsProject, selected, onSelect, onDrag, onMove }: Props) {
  const { id, title, priority, feature, round, why, reason } = goal;
  // That a goal is in the backlog, its column says.
  const waits = why?.cause === "backlog" ? undefined : why;
  const remark = waits ? forPages(waits.text) : reason && capitalize(reason);
  return (
    <li
      className={classes.card}
      data-goal={id}
      data-state={goal.state}
      data-selected={selected}
      draggable={goal.moves.length > 0}
      onDragStart={({ dataTransfer }) => {
        dataTransfer.setData("application/x-sluice-goal", id);
        dataTransfer.effectAllowed = "move";
        onDrag(goal);
      }}
      onDragEnd={() => onDrag(undefined)}
    >
      <Link to={goalPath(id)} className={classes.title} draggable={false}>
        {title}
      </Link>
      <div className={classes.tools}>
        <MoveMenu goal={goal} onMove={onMove}>
          <ActionIcon size={24} aria-label={`Move ${id}`} title="Move">
            <IconDots size={15} />
          </ActionIcon>
        </MoveMenu>
        {onSelect && (
          <input
            type="checkbox"
            className={classes.tick}
            aria-label={`Select ${id}`}
            checked={selected}
            onChange={({ target }) => onSelect([goal], target.checked)}
          />
        )}
      </div>
      <Meta>
        {id}
        {priority !== 0 && (
          <MetaItem icon={priority > 0 ? IconArrowUp : IconArrowDown} label="Priority">
            {priority}
          </MetaItem>
        )}
        {feature && (
          <MetaItem icon={IconStack2} label="Feature">
            {feature}
          </MetaItem>
        )}
        {round > 1 && (
          <MetaItem icon={IconRepeat} label="Round">
            {round}
          </MetaItem>
        )}
        {showsProject && (
          <MetaItem icon={IconFolder} label="Project">
            {goal.project_name ?? goal.project}
          </MetaItem>
        )}
      </Meta>
      {remark && (
        <p className={classes.remark} data-tone={waits?.cause === "refusal" ? "bad" : "neutral"}>
          {waits && <IconHourglass size={13} role="img" aria-label="Why it waits" />}
          <span>{remark}</span>
        </p>
      )}
    </li>
  );
});
