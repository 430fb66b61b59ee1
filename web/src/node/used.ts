import type { Used } from "../api/types";

const pairs = (byName: Record<string, string> | undefined, between: string) =>
  Object.entries(byName ?? {}).map(([name, value]) => name + between + value);

export const toolsOf = (used?: Used) => pairs(used?.tools, " ");

export const serviceImagesOf = (used?: Used) => pairs(used?.service_images, ": ");

/** All that a step ran with, on one line. */
export const describeUsed = (used: Used) =>
  [...toolsOf(used), used.image ?? [], ...serviceImagesOf(used)].flat().join(", ");
