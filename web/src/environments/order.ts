import type { Environment } from "./types";

/** Puts each environment after the one that it is promoted from. Otherwise the order stays as it is. */
export function inPromotionOrder<Item extends { name: string; after?: string }>(all: Item[]): Item[] {
  const seen = new Set<Item>();
  const ordered: Item[] = [];
  function place(item: Item | undefined) {
    if (!item || seen.has(item)) return;
    seen.add(item);
    place(all.find(({ name }) => name === item.after));
    ordered.push(item);
  }
  all.forEach(place);
  return ordered;
}

/** The environment that `after` names. */
export const environmentBefore = (environment: Environment, all: Environment[]) =>
  all.find(({ name }) => name === environment.after);

/** The environments whose release could be promoted to `target`, nearest first. With no `after`, any earlier one may be. */
export function promotionSources(target: Environment, all: Environment[]): Environment[] {
  if (target.removed) return [];
  const earlier = all.slice(0, all.indexOf(target)).reverse();
  return earlier.filter(({ name, current, uncertain }) => {
    const isAdmitted = !target.after || name === target.after;
    const isInPlace = current?.digest === target.current?.digest && !target.uncertain;
    const isArriving = target.latest?.status === "running" && current?.digest === target.latest.digest;
    return isAdmitted && current && !uncertain && !isInPlace && !isArriving;
  });
}
