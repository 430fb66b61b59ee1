import {
  IconArchive,
  IconCircle,
  IconEye,
  IconFlask,
  IconGitMerge,
  IconHammer,
  IconProgress,
} from "@tabler/icons-react";
import type { Goal, GoalState } from "../api/types";
import { type Look, statusLooks } from "../ui/status";

export const stateLooks: Record<GoalState, Look> = {
  backlog: { label: "Backlog", tone: "neutral", icon: IconArchive },
  todo: { label: "To do", tone: "neutral", icon: IconCircle },
  "in-progress": { label: "In progress", tone: "active", icon: IconProgress },
  qa: { label: "QA", tone: "active", icon: IconFlask },
  "ready-merge": { label: "Ready to merge", tone: "active", icon: IconGitMerge },
  build: { label: "Build", tone: "active", icon: IconHammer },
  review: { label: "Review", tone: "warn", icon: IconEye },
  done: { ...statusLooks.succeeded, label: "Done" },
  failed: statusLooks.failed,
  cancelled: statusLooks.cancelled,
};

export type Move = Goal["moves"][number];

interface MoveWords {
  label: string;
  /** A move that has this is confirmed first, with a comment. */
  asks?: { verb: string; meaning?: string; comment: string };
}

export const moveWords: Record<Move["action"], MoveWords> = {
  queue: { label: "Move to To do" },
  shelve: { label: "Move to Backlog" },
  retry: {
    label: "Try again…",
    asks: { verb: "Retry", meaning: "It goes back to To do, for a new round.", comment: "Comment for the next round" },
  },
  accept: {
    label: "Accept…",
    asks: { verb: "Accept", meaning: "This approves its review.", comment: "Comment" },
  },
  decline: {
    label: "Decline…",
    asks: { verb: "Decline", comment: "What should change" },
  },
  cancel: {
    label: "Cancel the goal…",
    asks: { verb: "Cancel", meaning: "If it has a run under way, that is cancelled too.", comment: "Reason" },
  },
};

export const declineMeaning = ({ last_round }: Goal) =>
  last_round
    ? "Declining reverts nothing. This is the last round that the limit allows, so the goal fails until someone tries it again."
    : "Declining reverts nothing. The next round starts from the branch as it is, with your comment.";

export const qaWords: Record<string, string> = { "before-merge": "Before the merge", "after-merge": "After the merge" };
