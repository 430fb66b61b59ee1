import { address } from "../app/paths";
import type { Artifact, Filters } from "./types";

const stepFile = (run: string, step: number, file: string) => ["api", "v1", "runs", run, "steps", String(step), file];

export const logUrl = (run: string, step: number, service?: string) => address(stepFile(run, step, "log"), { service });

export const artifactUrl = ({ run, step, path }: Artifact) => address(stepFile(run, step, "artifact"), { path });

export const auditExportUrl = (filters: Filters<"exportAudit">) => address(["api", "v1", "audit", "export"], filters);
