import { Link } from "react-router";
import { forPages } from "../api/advice";
import { runPath } from "../app/paths";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Ago, Elapsed } from "../ui/time";
import type { Deployment, Environment } from "./types";
import { Waiting } from "./Waiting";

/** All that a person should know about an environment, beyond the release that it has. */
export function Notices({ environment }: { environment: Environment }) {
  const { name, uncertain, elsewhere, latest, hold, removed } = environment;
  return (
    <>
      {elsewhere && (
        <Notice tone="bad">
          <b>The record in git shows a deployment of {elsewhere.release} that this server does not know.</b> It came
          from another installation, or after the backup that was restored here.
        </Notice>
      )}
      {uncertain && (
        <Notice tone="bad">
          <b>
            {uncertain.release} {uncertain.status === "interrupted" ? "was interrupted" : "failed"}, so it is uncertain
            what {name} has.
          </b>{" "}
          {uncertain.status === "interrupted" ? "Its run says how to go on." : "Deploy again, or roll back."}
          <Cause of={uncertain} />
        </Notice>
      )}
      {latest && latest.id !== uncertain?.id && <Latest deployment={latest} />}
      {hold && (
        <Notice tone="warn">
          <b>Held</b> since {hold.started_by} began a rollback to {hold.release},{" "}
          <Ago time={hold.started_at ?? hold.requested_at} />. New releases wait for a person.
        </Notice>
      )}
      <Waiting environment={environment} />
      {removed && <Notice>The project file no longer declares {name}, so nothing can deploy to it.</Notice>}
    </>
  );
}

/** What became of the latest deployment, unless it succeeded. */
function Latest({ deployment }: { deployment: Deployment }) {
  const { status, kind, release, replaces } = deployment;
  switch (status) {
    case "running":
      return (
        <Notice tone="active">
          <b>
            {kind === "rollback" ? "Rolling back to" : "Deploying"} {release}
          </b>{" "}
          for <Elapsed from={deployment.started_at ?? deployment.requested_at} />, in <RunLink of={deployment} />
        </Notice>
      );
    case "rolled_back":
      return (
        <Notice tone="bad">
          <b>
            {release} failed, and was rolled back{replaces && ` to ${replaces}`}.
          </b>
          <Cause of={deployment} />
        </Notice>
      );
    case "failed":
      return (
        <Notice tone="warn">
          <b>{release} failed before it changed anything.</b>
          <Cause of={deployment} />
        </Notice>
      );
    default:
      return null;
  }
}

function Cause({ of: deployment }: { of: Deployment }) {
  const { reason, ended_at, started_at, requested_at } = deployment;
  return (
    <>
      {reason && <p>{capitalize(forPages(reason))}</p>}
      <p>
        {ended_at ? "Ended" : "Began"} <Ago time={ended_at ?? started_at ?? requested_at} />, in{" "}
        <RunLink of={deployment} />
      </p>
    </>
  );
}

function RunLink({ of: { run } }: { of: Deployment }) {
  return (
    <Link className="link" to={runPath(run)}>
      run {run}
    </Link>
  );
}

/** Why a project's record has not reached git or the forge. Each of its environments carries the same list. */
export function Problems({ of: environment }: { of: Environment | undefined }) {
  return environment?.problems?.map((problem) => (
    <Notice key={problem} tone="warn">
      {capitalize(forPages(problem))}
    </Notice>
  ));
}
