import { Button, Modal, Stack } from "@mantine/core";
import { IconCheck } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../../api/client";
import { about } from "../../api/fileQueries";
import { Empty } from "../../ui/Empty";
import { Loaded } from "../../ui/Loaded";
import { useReturnFocus } from "../../ui/useReturnFocus";
import { useEditor } from "../draft/context";
import { CommitForm } from "./CommitForm";
import { Conflicts } from "./Conflicts";

export function CommitDialog() {
  const { session, view } = useEditor();
  useReturnFocus();
  // What is committed is what was read, so a preview is renewed only on purpose.
  const query = useQuery({
    queryKey: ["preview", session.at],
    async queryFn() {
      await session.flush();
      return unwrap(api.POST("/api/v1/projects/{project}/draft/preview", about(session.at)));
    },
    gcTime: 0,
    staleTime: "static",
  });
  const renew = () => query.refetch();
  return (
    <Modal opened size={1080} title="Commit the draft" onClose={view.closeDialog} closeOnClickOutside={false}>
      <Stack mih={160}>
        {query.isLoading && <p className="muted">Looking for new commits on the remote…</p>}
        <Loaded query={query}>
          {(preview) => {
            if (preview.conflicts.length > 0)
              return <Conflicts key={`${preview.commit} ${preview.version}`} preview={preview} onSettled={renew} />;
            if (preview.change.patch) return <CommitForm preview={preview} onStale={renew} />;
            return (
              <Empty
                icon={IconCheck}
                tone="good"
                title="Nothing to commit"
                action={<Button onClick={view.closeDialog}>Back to the draft</Button>}
              >
                The draft is the same as {preview.branch}.
              </Empty>
            );
          }}
        </Loaded>
      </Stack>
    </Modal>
  );
}
