// What `--agent` saves of its cost while it runs, which still counts if its worker dies.
import type { Store } from "../store/store.ts";

/** What each attempt has cost, by its number. */
export type Costs = Record<number, number>;

export const progressKey = (id: string): string => `progress:${id}`;

/** `undefined` if no attempt has reported a cost. */
export function totalCost(costs: Costs): number | undefined {
  const each = Object.values(costs);
  return each.length ? each.reduce((sum, cost) => sum + cost) : undefined;
}

export async function readSavedCost(store: Store, id: string): Promise<number | undefined> {
  return totalCost((await store.read<{ costs: Costs }>(progressKey(id)))?.value.costs ?? {});
}
