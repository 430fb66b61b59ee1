import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { projectsQuery } from "../api/listQueries";
import type { AuditEntry, AuditType } from "../api/types";
import { address, goalPath, runPath } from "../app/paths";
import { shortHash } from "../ui/format";
import { Hash } from "../ui/Hash";
import { Subline } from "../ui/Table";
import { Tag } from "../ui/Tag";

export const types: Record<AuditType, string> = {
  run_started: "Run started",
  run_paused: "Run paused",
  run_resumed: "Run resumed",
  run_interrupted: "Run interrupted",
  run_ending: "Run told to stop",
  run_finished: "Run finished",
  policy_decided: "Policy verdict",
  request_opened: "Request opened",
  request_answered: "Request answered",
  request_closed: "Request closed",
  budget_raised: "Budget raised",
  deployment_changed: "Deployment",
  hold_lifted: "Hold lifted",
  signed_in: "Signed in",
  token_created: "Token created",
  token_revoked: "Token revoked",
  project_added: "Project added",
  project_changed: "Project changed",
  project_moved: "Project moved",
  project_removed: "Project removed",
  host_access_granted: "Host access granted",
  host_access_withdrawn: "Host access withdrawn",
  file_committed: "File committed",
  secret_set: "Secret set",
  secret_removed: "Secret removed",
  schedule_backfilled: "Schedule backfilled",
  schedule_paused: "Schedule paused",
  schedule_resumed: "Schedule resumed",
  branch_rewritten: "Branch rewritten",
  branch_broken: "Branch has mistakes",
  trigger_refused: "Trigger refused",
  goal_added: "Goal added",
  goal_changed: "Goal changed",
  goal_moved: "Goal moved",
  goal_split: "Goal split",
  limit_set: "Limit set",
  work_paused: "Work paused",
  work_resumed: "Work resumed",
};

export function Digest({ entry }: { entry: AuditEntry }) {
  // Its digest is a commit, which What has named.
  if (entry.type === "branch_rewritten") return null;
  const digests = { request: entry.digest, inputs: entry.inputs_digest, outputs: entry.outputs_digest };
  const [name, digest] = Object.entries(digests).find(([, digest]) => digest) ?? [];
  return (
    digest && (
      <code className="muted" title={digest}>
        {name} {shortHash(digest)}
      </code>
    )
  );
}

/** Sluice keeps these among a project's secrets, but people know them by what they are for. */
const ownSecrets = new Map([
  ["SLUICE_REMOTE_CREDENTIAL", "Remote’s credential set"],
  ["SLUICE_PUSH_HOOK", "Push webhook’s secret made"],
]);

const ownSecretOf = ({ type, subject = "" }: AuditEntry) =>
  type === "secret_set" ? ownSecrets.get(subject) : undefined;

export function What({ entry }: { entry: AuditEntry }) {
  const { type, result, digest, rule, comment } = entry;
  if (type === "branch_rewritten") {
    return (
      <>
        {types[type]}
        <Subline>
          From <Hash of={digest ?? ""} /> to <Hash of={result ?? ""} />
        </Subline>
      </>
    );
  }
  return (
    <>
      {ownSecretOf(entry) ?? types[type]} {result && <Tag>{type === "branch_broken" ? shortHash(result) : result}</Tag>}
      {comment ? <p className="muted prose">“{comment}”</p> : type === "policy_decided" && <Subline>{rule}</Subline>}
    </>
  );
}

export function About({ entry }: { entry: AuditEntry }) {
  const { type, project, run, workflow, node, subject } = entry;
  if (type.startsWith("goal_") && subject) {
    return (
      <Link className="link" to={goalPath(subject)}>
        Goal {subject}
      </Link>
    );
  }
  if (run) {
    return (
      <Link className="link" to={runPath(run, { node })}>
        {workflow} {run} {node && `› ${node}`}
      </Link>
    );
  }
  if (type.startsWith("schedule_")) {
    return (
      <Link className="link" to={address(["triggers"], { search: `${workflow} ${subject}` })}>
        {workflow} › schedule {subject}
      </Link>
    );
  }
  if (type === "trigger_refused") return `${workflow} on ${subject}`;
  return ownSecretOf(entry) ? project : subject;
}

/** An entry holds its project's path, which is all that is left of one that has been removed. */
export function ProjectName({ entry }: { entry: AuditEntry }) {
  const projects = useQuery(projectsQuery).data ?? [];
  return projects.find(({ path }) => path === entry.project)?.name ?? entry.project;
}
