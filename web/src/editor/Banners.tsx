import { useMutation } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { about } from "../api/fileQueries";
import { capitalize, shortHash } from "../ui/format";
import { Notice } from "../ui/Notice";
import { notify, notifyFailure } from "../ui/notify";
import { TextButton } from "../ui/TextButton";
import { useDraft, useEditor, useLink } from "./draft/context";
import classes from "./Editor.module.css";
import { News, ProposalNotice, useIsGone } from "./News";
import { RefusedEdits } from "./RefusedEdits";

/** What stands between the draft and the remote, each with its way out. */
export function Banners() {
  const { session } = useEditor();
  const unpushed = useDraft((draft) => draft.unpushed);
  const deleted = useDraft((draft) => draft.deleted);
  const brings = useDraft((draft) => draft.brings?.join(", "));
  const foreign = useDraft((draft) => draft.foreign);
  const refusal = useLink((link) => link.refusal);
  const isGone = useIsGone();
  const push = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/projects/{project}/draft/push", about(session.at))),
    onSuccess: (result) =>
      result.unpushed ? notifyFailure(new Error(result.unpushed.problem)) : notify(`Pushed to ${result.branch}.`),
    onError: notifyFailure,
  });
  return (
    <div className={classes.banners}>
      {unpushed && (
        <Notice tone="warn">
          <b>Not pushed.</b> Commit <code>{shortHash(unpushed.commit)}</code> is on {unpushed.branch} here, but not on
          the remote.{" "}
          <TextButton disabled={push.isPending} onClick={() => push.mutate()}>
            {push.isPending ? "Waiting for the remote…" : "Push again"}
          </TextButton>
          <p className="muted prose">{capitalize(unpushed.problem)}</p>
        </Notice>
      )}
      {deleted && (
        <Notice tone="bad">
          The next commit deletes this file.{" "}
          <TextButton onClick={() => session.edit({ op: "keep_file" })}>Keep it</TextButton>
        </Notice>
      )}
      {brings && <Notice>The next commit also adds {brings}.</Notice>}
      {foreign && (
        <Notice>
          <b>This is an agent-spine file, which can be edited only as text.</b> To draw it, replace it with what{" "}
          <code>sluice import {session.at.file}</code> prints.
        </Notice>
      )}
      {!isGone && <News />}
      <ProposalNotice />
      <RefusedEdits />
      {refusal && (
        <Notice tone="bad">
          <b>What you typed is not saved.</b> {capitalize(refusal)}
        </Notice>
      )}
    </div>
  );
}
