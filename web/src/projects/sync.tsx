import { useMutation } from "@tanstack/react-query";
import { Fragment } from "react";
import { Link } from "react-router";
import { forPages } from "../api/advice";
import { ApiError, api, unwrap } from "../api/client";
import type { Project } from "../api/types";
import { workflowPath } from "../app/paths";
import { refreshLists } from "../live/refresh";
import { useCan } from "../session/useSession";
import { capitalize, shortHash } from "../ui/format";
import { Hash } from "../ui/Hash";
import { Notice } from "../ui/Notice";
import { notify, notifyFailure } from "../ui/notify";
import { TextButton } from "../ui/TextButton";

export function FetchNow({ project }: { project: string }) {
  const fetching = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/projects/{project}/fetch", { params: { path: { project } } })),
    onSuccess({ remote, problem = remote?.problem, branch, commit = "" }) {
      if (problem) notifyFailure(new Error(forPages(problem)));
      else notify(`Fetched ${project}: ${branch} is at ${shortHash(commit)}.`);
    },
    // The cause of a failed fetch stays on the page.
    onError: (error) =>
      notifyFailure(
        error instanceof ApiError && error.status === 409 ? new Error(`The fetch of ${project} failed.`) : error,
      ),
    onSettled: refreshLists,
  });
  if (!useCan("operator", project)) return null;
  return (
    <TextButton aria-label={`Fetch now: ${project}`} onClick={() => fetching.isPending || fetching.mutate()}>
      {fetching.isPending ? "Fetching…" : "Fetch now"}
    </TextButton>
  );
}

export function FetchProblem({ project: { name, remote } }: { project: Project }) {
  if (!remote?.problem) return null;
  return (
    <Notice tone="warn">
      <b>{name} could not be fetched.</b> What was seen before stays in force.
      <p className="muted prose">{capitalize(remote.problem)}</p>
    </Notice>
  );
}

const NAMES_SHOWN = 8;

export function BrokenWorkflows({ project: { name, broken, faulty, commit = "" } }: { project: Project }) {
  if (!broken?.length) return null;
  return (
    <Notice tone="warn">
      <b>
        Mistakes at <Hash of={commit} />:
      </b>{" "}
      {broken.slice(0, NAMES_SHOWN).map((workflow, index) => (
        <Fragment key={workflow}>
          {index > 0 && ", "}
          <Link className="link" to={workflowPath(name, workflow)}>
            {workflow}
          </Link>
        </Fragment>
      ))}
      {broken.length > NAMES_SHOWN && ` and ${broken.length - NAMES_SHOWN} more`}.
      {faulty?.length ? (
        <p>
          In {faulty.slice(0, NAMES_SHOWN).join(", ")}
          {faulty.length > NAMES_SHOWN && " and more"}.
        </p>
      ) : null}
      <p className="muted">
        A broken workflow keeps its last good version, if it had one. The others run as they are at the tip.
      </p>
    </Notice>
  );
}
