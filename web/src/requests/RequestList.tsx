import { Link } from "react-router";
import type { InboxItem } from "../api/types";
import { requestPath } from "../app/paths";
import { capitalize } from "../ui/format";
import { Ago } from "../ui/time";
import classes from "./Inbox.module.css";
import { kindOf, originOf, startedOn } from "./words";

export function RequestList({ items, opened, project }: { items: InboxItem[]; opened?: string; project?: string }) {
  return (
    <ul aria-label="Open requests" className={classes.list}>
      {items.map(({ request, ...item }) => (
        <li key={request.id}>
          <Link
            to={requestPath(request.id, { project })}
            className={classes.row}
            aria-current={request.id === opened || undefined}
          >
            <b className="truncate">{originOf(request)}</b>
            <Ago time={request.opened_at} />
            <span className={classes.reason}>{capitalize(request.reason)}</span>
            {startedOn(request) && <small className="truncate">{startedOn(request)}</small>}
            <small className="truncate">
              {kindOf(request)} · {item.project} · waits for {item.waits_for}
            </small>
          </Link>
        </li>
      ))}
    </ul>
  );
}
