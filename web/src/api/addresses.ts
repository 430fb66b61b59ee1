import { address } from "../app/paths";

const inProject = (...segments: string[]) => location.origin + address(["api", "v1", "projects", ...segments]);

/** Where a sender delivers to start a workflow. */
export const webhookUrl = (project: string, workflow: string) => inProject(project, "workflows", workflow, "webhook");

/** Where a forge says that a project has been pushed to. */
export const pushHookUrl = (project: string) => inProject(project, "push");

export const mcpUrl = () => `${location.origin}/mcp`;

/** The picture of how a workflow last ended on the tracked branch. */
export const badgeUrl = (project: string, workflow: string) => inProject(project, "workflows", workflow, "badge.svg");
