import { Button, Group, Stack, Text, Textarea } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import { useNavigate } from "react-router";
import { ApiError, api, unwrap } from "../../api/client";
import { about } from "../../api/fileQueries";
import { LISTS } from "../../api/listQueries";
import { queryClient } from "../../api/queryClient";
import type { Preview } from "../../api/types";
import { editorPath } from "../../app/paths";
import { ChangeView } from "../../history/ChangeView";
import { refreshLists } from "../../live/refresh";
import { Diagnostics } from "../../ui/Diagnostics";
import { Failure } from "../../ui/Failure";
import { capitalize, plural, shortHash } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { notify, notifyFailure } from "../../ui/notify";
import { usePhone } from "../../ui/usePhone";
import { useDraft, useEditor, useView } from "../draft/context";
import classes from "./Commit.module.css";
import { Destination, useDestination } from "./Destination";
import { PastRuns } from "./PastRuns";

export function CommitForm({ preview, onStale }: { preview: Preview; onStale: () => void }) {
  const { session, view } = useEditor();
  const navigate = useNavigate();
  const { version, remote, ahead, refusal, diagnostics } = preview;
  const message = useView((state) => state.commit?.message) ?? preview.message;
  const { branch } = useDestination(preview);
  const isPhone = usePhone();
  // A second click can come before the button has been drawn as busy.
  const isSending = useRef(false);
  const deleted = useDraft((draft) => draft.deleted);
  const broken = useDraft((draft) => draft.broken);
  const holdsRules = useDraft((draft) => draft.kind !== "workflow");
  const outdated = useDraft((draft) => draft.version > version);

  const commit = useMutation({
    async mutationFn() {
      const body = { version, message, branch };
      const made = await unwrap(api.POST("/api/v1/projects/{project}/draft/commit", { ...about(session.at), body }));
      notify(
        `Committed ${shortHash(made.commit)} to ${made.branch}${made.pushed ? `, and pushed to ${remote}` : made.unpushed ? ", but not pushed" : ""}.`,
      );
      view.set({ commit: undefined, ownCommit: made.commit });
      if (view.state.dialog === "commit") view.closeDialog();
      refreshLists();
      queryClient.removeQueries({ queryKey: [LISTS, "workflow", session.at.project] });
      // A push is tried again from this draft, even if its file has gone.
      if (branch || made.unpushed) return;
      if (deleted) navigate("/workflows");
      else if (made.file !== session.at.file) navigate(editorPath(session.at.project, made.file), { replace: true });
    },
    // The branch may have moved, and a new preview merges that or shows the conflict. If only the answer was lost,
    // the same request gets the commit that it made.
    onError(error) {
      if (view.state.dialog !== "commit") return notifyFailure(error);
      if (error instanceof ApiError && error.status >= 400) return onStale();
    },
    onSettled() {
      isSending.current = false;
    },
  });
  const refused = commit.error instanceof ApiError && commit.error.status === 409 && commit.error.message;
  const [cause = "", ...details] = refused ? refused.split("\n") : [];

  return (
    <form
      className={classes.columns}
      onSubmit={(event) => {
        event.preventDefault();
        if (isSending.current) return;
        isSending.current = true;
        commit.mutate();
      }}
    >
      <Stack gap={14}>
        {diagnostics.length > 0 && (
          <>
            <Notice tone="bad">
              {plural(diagnostics.length, "mistake")} must be mended before this can be committed.
            </Notice>
            <Diagnostics diagnostics={diagnostics} />
          </>
        )}
        {preview.unreachable && (
          <Notice tone="warn">The remote does not answer, so it may have commits that are not shown here.</Notice>
        )}
        {/* Broken text has no graph, which would look as if every node were removed. */}
        <ChangeView change={broken ? { ...preview.change, graph: undefined } : preview.change} />
      </Stack>
      <Stack gap={14} className={classes.side}>
        {holdsRules && diagnostics.length === 0 && <PastRuns version={version} />}
        <Textarea
          label="Message"
          required
          autosize
          minRows={3}
          maxRows={10}
          // On a phone it is below the warnings, and the focus would scroll past them.
          autoFocus={!isPhone}
          value={message}
          onChange={({ target }) => view.choose({ message: target.value })}
        />
        <Destination preview={preview} />
        {refusal && <Notice>{capitalize(refusal)}</Notice>}
        {remote && ahead ? (
          <Notice tone="warn">The push also publishes {plural(ahead, "earlier commit")}.</Notice>
        ) : null}
        {outdated && commit.isIdle && (
          <Notice tone="warn">
            The draft has changed since this was shown.
            <Button display="block" mt={6} onClick={onStale}>
              Show it as it is now
            </Button>
          </Notice>
        )}
        {refused ? (
          <Notice tone="bad">
            <b>Nothing was committed, and your draft is kept.</b>
            <p>{capitalize(cause)}</p>
            <Text className="muted prose" fz="xs">
              {details.join("\n")}
            </Text>
          </Notice>
        ) : (
          <Failure error={commit.error} />
        )}
        {commit.isPending && remote && (
          <p role="status" className="muted">
            Waiting for {remote}. You can close this: the commit goes on.
          </p>
        )}
        <Group justify="flex-end" gap={8}>
          <Button onClick={view.closeDialog}>{commit.isPending ? "Close" : "Cancel"}</Button>
          <Button
            type="submit"
            variant="filled"
            loading={commit.isPending}
            disabled={diagnostics.length > 0 || (outdated && commit.isIdle)}
          >
            {refused ? "Try again" : remote ? "Commit and push" : "Commit"}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
