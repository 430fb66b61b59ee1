import type { components } from "../api/schema.gen";

type Schemas = components["schemas"];

/** An environment, with the name of its project. */
export type Environment = Schemas["Environment"] & { project: string };
export type Current = NonNullable<Environment["current"]>;
export type Deployment = Schemas["Deployment"];
export type DeploymentKind = Schemas["DeploymentKind"];
export type DeploymentStatus = Schemas["DeploymentStatus"];
export type DiffSide = Schemas["DiffSide"];
export type Figures = Schemas["DeliveryFigures"];
export type Metrics = Schemas["DeliveryMetrics"];
