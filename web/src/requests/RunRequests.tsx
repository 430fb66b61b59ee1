import { Button, NativeSelect } from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { requestsQuery } from "../api/listQueries";
import type { Decided, Run } from "../api/types";
import { refreshLists } from "../live/refresh";
import { Loaded, Loading } from "../ui/Loaded";
import { notify } from "../ui/notify";
import { useUrlState } from "../ui/useUrlState";
import { ClosedRequest } from "./ClosedRequest";
import { RequestCard } from "./RequestCard";
import { decisionResults, originOf } from "./words";

/**
 * Says which request a run's page shows. It stays when someone else decides it, until the person asks for the next.
 * It is kept by the page, since the panel comes and goes.
 */
export function useShownRequest(run: Run) {
  const [url, setUrl] = useUrlState();
  const [shown, setShown] = useState<string>();
  const [decidedHere, setDecidedHere] = useState<string>();
  const open = run.requests.map(({ id }) => id);
  const first = open.find((id) => id === url.request) ?? open[0];
  const isDone = shown === undefined || (shown === decidedHere && !open.includes(shown));
  if (isDone && shown !== first) setShown(first);
  return {
    id: isDone ? first : shown,
    choose(id: string | undefined) {
      setShown(id);
      setUrl({ request: id });
    },
    onDecided({ request, state }: Decided) {
      if (state !== "open") setDecidedHere(request);
      notify(decisionResults[state]);
    },
  };
}

/** The open requests of a run and of the workflows that it called, one at a time. */
export function RunRequests({ run, shown }: { run: Run; shown: ReturnType<typeof useShownRequest> }) {
  const query = useInfiniteQuery(requestsQuery({ run: run.id, limit: 500 }));
  const open = new Set(run.requests.map(({ id }) => id));
  const items = query.data?.pages.flatMap((page) => page.items).filter(({ request }) => open.has(request.id)) ?? [];
  const item = items.find(({ request }) => request.id === shown.id);
  // The run can know of a request before the list does.
  useEffect(() => {
    if (items.length < open.size) refreshLists();
  }, [items.length, open.size]);

  if (shown.id && !open.has(shown.id)) {
    const [next] = open;
    return (
      <ClosedRequest
        key={shown.id}
        id={shown.id}
        action={<Button onClick={() => shown.choose(next)}>{next ? "Next request" : "Close"}</Button>}
      />
    );
  }
  return (
    <Loaded query={query}>
      {() => (
        <>
          {items.length > 1 && (
            <NativeSelect
              size="xs"
              mx="var(--gutter)"
              mt={8}
              aria-label="Request"
              data={items.map(({ request }, index) => ({
                value: request.id,
                label: `${index + 1} of ${items.length}: ${originOf(request)}`,
              }))}
              value={shown.id}
              onChange={({ target }) => shown.choose(target.value)}
            />
          )}
          {item ? <RequestCard key={item.request.id} item={item} onDecided={shown.onDecided} /> : <Loading />}
        </>
      )}
    </Loaded>
  );
}
