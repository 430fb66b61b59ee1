import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import type { Request } from "../api/types";
import { DiffView } from "../diff/DiffView";
import { shortHash } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";

function useRequestDiff({ id }: Request) {
  return useQuery({
    queryKey: ["request diff", id],
    queryFn: () => unwrap(api.GET("/api/v1/requests/{request}/diff", { params: { path: { request: id } } })),
    // It cannot be read again once the request has closed, so it stays as it is while it is shown.
    staleTime: "static",
    // The tracked branch moves on, so it is read afresh each time that the request is opened.
    gcTime: 0,
  });
}

/** The branch and the commit that a request's run started from, and how those stand to the tracked branch. */
export function Code({ request }: { request: Request }) {
  const divergence = useRequestDiff(request).data?.divergence;
  return (
    <span>
      {request.branch && `${request.branch} at `}
      <code title={request.commit}>{shortHash(request.commit ?? "")}</code>
      {divergence && `, ${divergence.summary}`}
    </span>
  );
}

/** What the run has changed, and what the code that it started from has that the tracked branch lacks. */
export function RequestChanges({ request }: { request: Request }) {
  const query = useRequestDiff(request);
  const unmerged = query.data?.divergence?.diff;
  // Next to a branch's changes, "No files changed" would read as if there were nothing to review.
  const onlyUnmerged = Boolean(unmerged?.stat) && !query.data?.stat;
  return (
    <>
      {request.tree && !onlyUnmerged && (
        <Section title="Changes">
          <Loaded query={query}>{(diff) => <DiffView diff={diff} />}</Loaded>
        </Section>
      )}
      {unmerged?.stat && (
        <Section title="Not on the tracked branch">
          <DiffView diff={unmerged} />
        </Section>
      )}
    </>
  );
}
