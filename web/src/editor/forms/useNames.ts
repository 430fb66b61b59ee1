import { useQuery } from "@tanstack/react-query";
import { channelsQuery, doctorQuery, workflowsQuery } from "../../api/listQueries";
import { environmentsQuery } from "../../environments/queries";
import { useDraft, useEditor } from "../draft/context";
import { nodesPath, placeOf } from "../draft/nodePaths";
import { isMap, type Path, valueAt } from "../draft/values";

const BUILT_IN_ROLES = ["steward", "builder", "reviewer"];

/** The names to choose from in a field that refers to a node, a workflow, a role, a capability or a channel, which the schema cannot know. */
export function useNames(path: Path): string[] | undefined {
  const { project, file } = useEditor().session.at;
  const { names, within } = placeOf(path);
  const [key, , part] = names.length > 0 ? within : [];
  const namesWorkflow = key === "workflow";
  const namesEarlier = key === "needs" || key === "consumes" || key === "on_top_of";
  const namesNode = namesEarlier || (key === "transitions" && part === "to");
  const namesRole = key === "agent" || key === "plan";
  const namesCapability = key === "capability" || key === "capabilities";
  const namesChannel = key === "channel";
  const channels = useQuery({ ...channelsQuery(project), enabled: namesChannel }).data?.channels ?? [];
  const { roles = [], capabilities = [] } =
    useQuery({ ...doctorQuery(project), enabled: namesRole || namesCapability }).data ?? {};
  const workflows = useQuery({ ...workflowsQuery(project), enabled: namesWorkflow }).data ?? [];
  const workflow = useDraft((draft) => (namesNode ? draft.value : undefined));
  if (namesRole) return [...new Set([...BUILT_IN_ROLES, ...roles.map(({ role }) => role)])];
  if (namesCapability) return capabilities;
  if (namesChannel) return channels.filter(({ service }) => service !== "webhook").map(({ name }) => name);
  if (namesWorkflow) return workflows.filter((other) => other.file !== file).map(({ name }) => name);
  if (key === "consumes") return producersFor(workflow, names);
  if (!namesNode) return undefined;
  return nodesIn(workflow, names.slice(0, -1)).filter((name) => !namesEarlier || name !== names.at(-1));
}

/** The project's environments, for the field that names one. They are only suggestions, since it also takes an expression. */
export function useEnvironments(path: Path): string[] {
  const { project } = useEditor().session.at;
  const { names, within } = placeOf(path);
  const namesEnvironment = names.length > 0 && within[0] === "environment";
  const { data = [] } = useQuery({ ...environmentsQuery(project), enabled: namesEnvironment });
  return namesEnvironment ? data.filter(({ removed }) => !removed).map(({ name }) => name) : [];
}

function nodesIn(workflow: unknown, group: string[]): string[] {
  const nodes = valueAt(workflow, nodesPath(group));
  return isMap(nodes) ? Object.keys(nodes) : [];
}

/** A node can consume those beside it and around its groups, and a single node of another group as `group/node`. */
function producersFor(workflow: unknown, consumer: string[]): string[] {
  const levels = consumer.map((own, depth) => {
    const group = consumer.slice(0, depth);
    return nodesIn(workflow, group)
      .filter((name) => name !== own)
      .flatMap((name) => [name, ...nodesIn(workflow, [...group, name]).map((inner) => `${name}/${inner}`)]);
  });
  return [...new Set(levels.reverse().flat())];
}
