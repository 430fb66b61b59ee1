import { Button } from "@mantine/core";
import { IconChevronLeft } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { ApiError } from "../api/client";
import { requestQuery } from "../api/listQueries";
import type { Decided, InboxItem } from "../api/types";
import { requestPath, runPath } from "../app/paths";
import { Loaded } from "../ui/Loaded";
import { notify } from "../ui/notify";
import { Scroller } from "../ui/Workspace";
import { ClosedRequest } from "./ClosedRequest";
import classes from "./Inbox.module.css";
import { RequestCard } from "./RequestCard";
import { decisionResults } from "./words";

interface Props {
  id: string;
  listed: InboxItem[];
  project?: string;
}

/** One request of the inbox. Once it has closed, it says so and stays. */
export function OpenedRequest({ id, listed, project }: Props) {
  const inList = listed.find(({ request }) => request.id === id);
  // One that leaves the list has closed. Only one that was never in it, as from a link, is asked for by itself.
  const [first] = useState({ item: inList, project });
  const wasListed = first.item !== undefined && first.project === project;
  const [decided, setDecided] = useState<Decided>();
  const alone = useQuery({ ...requestQuery(id), enabled: !inList && !wasListed && !decided });
  const isRefused = alone.error instanceof ApiError && alone.error.status >= 400 && alone.error.status < 500;
  const known = inList ?? first.item ?? alone.data;
  const next = listed.find(({ request }) => request.id !== (known?.request.id ?? id));

  function onDecided(result: Decided) {
    if (result.state === "open") notify(decisionResults.open);
    else setDecided(result);
  }

  return (
    <>
      <Link to={requestPath("", { project })} className={classes.back}>
        <IconChevronLeft size={16} /> Inbox
      </Link>
      {decided || isRefused || (wasListed && !inList) ? (
        <ClosedRequest
          id={id}
          decided={decided}
          action={
            <>
              {known && (
                <Button component={Link} to={runPath(known.request.root)}>
                  Watch the run
                </Button>
              )}
              {next && (
                <Button component={Link} to={requestPath(next.request.id, { project })} variant="filled">
                  Next request
                </Button>
              )}
            </>
          }
        />
      ) : (
        <Scroller>
          <Loaded query={{ ...alone, data: inList ?? alone.data }}>
            {(item) => <RequestCard item={item} onDecided={onDecided} />}
          </Loaded>
        </Scroller>
      )}
    </>
  );
}
