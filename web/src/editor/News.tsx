import { Button } from "@mantine/core";
import { IconFileArrowRight, IconFileOff } from "@tabler/icons-react";
import { useNavigate } from "react-router";
import type { Draft } from "../api/types";
import { editorPath } from "../app/paths";
import { nameOf } from "../files/names";
import { Empty } from "../ui/Empty";
import { shortHash } from "../ui/format";
import { Notice } from "../ui/Notice";
import { TextButton } from "../ui/TextButton";
import { useDraft, useEditor, useView } from "./draft/context";

type DraftEvent = NonNullable<Draft["event"]>;

function describe({ kind, person = "Someone", commit = "", branch, file = "" }: DraftEvent) {
  const inCommit = commit && `, in commit ${shortHash(commit)}`;
  const sentences = {
    committed: `${person} committed the draft to ${branch}${inCommit}.`,
    changed: `${person} changed this file on ${branch}${inCommit}. The draft has taken that in.`,
    renamed: `${person} renamed this file to ${nameOf(file)}${inCommit}.`,
    deleted: `${person} deleted this file${inCommit}.`,
    discarded: `${person} discarded the draft’s changes.`,
    replaced: `${person} replaced the draft with another version.`,
  };
  return sentences[kind];
}

/** Says what someone else has just done to the draft as a whole. */
export function News() {
  const { session, view } = useEditor();
  const event = useDraft((draft) => draft.event);
  const proposal = useDraft((draft) => draft.proposal);
  const seen = useView((state) => state.seenEvent);
  const ownCommit = useView((state) => state.ownCommit);
  if (!event || event.id === seen || event.client === session.client) return null;
  // A proposal has a notice of its own.
  if (event.commit && [ownCommit, proposal?.commit].includes(event.commit)) return null;
  return (
    <Notice>
      {describe(event)} <TextButton onClick={() => view.set({ seenEvent: event.id })}>Hide this</TextButton>
    </Notice>
  );
}

/** Says where the draft's work has gone, if that is a branch of its own. */
export function ProposalNotice() {
  const { session } = useEditor();
  const proposal = useDraft((draft) => draft.proposal);
  const changed = useDraft((draft) => draft.changed);
  if (!proposal) return null;
  const { branch, person, resumed } = proposal;
  if (resumed)
    return (
      <Notice>
        The draft holds the work on the branch <code>{branch}</code>, and a commit can amend it.
      </Notice>
    );
  return (
    <Notice>
      {person} committed the draft to the branch <code>{branch}</code>, so that work is no longer shown here.{" "}
      {!changed && <TextButton onClick={() => session.edit({ op: "resume" })}>{`Continue from ${branch}`}</TextButton>}
    </Notice>
  );
}

/** Whether the file has left the tracked branch, and the person has not chosen to start another in its place. */
export function useIsGone() {
  const startsAfresh = useView((state) => state.startsAfresh);
  const isGone = useDraft(({ exists, changed, event }) => !exists && !changed && hasLeft(event));
  return isGone && !startsAfresh;
}

const hasLeft = (event?: DraftEvent) => event?.kind === "renamed" || event?.kind === "deleted";

/** Stands in the place of the canvas of a file that was renamed or deleted. */
export function GoneFile() {
  const { session, view } = useEditor();
  const event = useDraft((draft) => draft.event);
  const navigate = useNavigate();
  if (!event) return null;
  const { file } = event;
  const actions = (
    <>
      {file && (
        <Button variant="filled" onClick={() => navigate(editorPath(session.at.project, file))} mr={8}>
          Open {nameOf(file)}
        </Button>
      )}
      <Button onClick={() => view.set({ startsAfresh: true, seenEvent: event.id })}>
        Start a new {nameOf(session.at.file)}
      </Button>
    </>
  );
  return (
    <Empty icon={file ? IconFileArrowRight : IconFileOff} title={`This file was ${event.kind}`} action={actions}>
      {describe(event)}
    </Empty>
  );
}
