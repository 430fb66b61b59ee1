import { Link } from "react-router";
import type { NodeState } from "../api/types";
import { environmentPath } from "../app/paths";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { deploymentLooks } from "./words";

/** What a node of a run deploys, with the way to its environment. A project that is not registered has no such page. */
export function NodeDeployment({ state: { deployment }, project }: { state: NodeState; project?: string }) {
  if (!deployment) return null;
  const { environment, status, summary } = deployment;
  return (
    <Notice tone={deploymentLooks[status].tone}>
      <b>{capitalize(summary)}.</b>{" "}
      {project && (
        <Link className="link" to={environmentPath(project, environment)}>
          See what {environment} has
        </Link>
      )}
    </Notice>
  );
}
