import { IconClockFilled } from "@tabler/icons-react";
import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { requestsQuery } from "../api/listQueries";
import type { Request } from "../api/types";
import { requestPath, runPath } from "../app/paths";
import { Folded } from "../ui/Folded";
import { shortHash } from "../ui/format";
import { Ago } from "../ui/time";
import classes from "./Environments.module.css";
import type { Environment } from "./types";

/** A release on its way to an environment. With no request, it waits for its turn. */
interface Wait {
  key: string;
  release: string;
  since: string;
  run: string;
  request?: Request;
}

function waitsOf({ name, waiting }: Environment, requests: Request[]): Wait[] {
  const atTheEnvironment = waiting.map(({ id, release, requested_at, run, node }) => ({
    key: id,
    release,
    since: requested_at,
    run,
    request: requests.find((request) => request.root === run && request.node === node),
  }));
  // A release that stands at the approval just before the environment has no deployment yet.
  const atAnApproval = requests.flatMap((request) => {
    const next = request.next?.find(({ environment }) => environment === name);
    if (!next) return [];
    const release = next.release ?? shortHash(request.commit ?? request.root);
    return [{ key: request.id, release, since: request.opened_at, run: request.root, request }];
  });
  return [...atTheEnvironment, ...atAnApproval.reverse()];
}

/** The releases that wait to be deployed to an environment, each with the way to its decision. */
export function Waiting({ environment }: { environment: Environment }) {
  const pages = useInfiniteQuery(requestsQuery({ project: environment.project, limit: 200 })).data?.pages ?? [];
  const requests = pages.flatMap(({ items }) => items.map(({ request }) => request));
  const waits = waitsOf(environment, requests);
  if (waits.length === 0) return null;
  return (
    <Folded items={waits} noun="release" first={3}>
      {(shown) => (
        <ul className={classes.waiting} aria-label={`Waiting for ${environment.name}`}>
          {shown.map(({ key, release, since, run, request }) => (
            <li key={key} data-tone="warn">
              <IconClockFilled size={15} className="toned" />
              <span>
                <b>{release}</b> waits{request && " for approval"} · <Ago time={since} />
              </span>
              <Link className="link" to={request ? requestPath(request.id) : runPath(run)}>
                {request ? "Decide" : "See why"}
              </Link>
            </li>
          ))}
        </ul>
      )}
    </Folded>
  );
}
