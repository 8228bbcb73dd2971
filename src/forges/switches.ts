// How the settings switch on a forge that only sends webhooks.
import type { ForgeContext } from "./forge.ts";

export interface Switches {
  /** What its lookups need. Other programs use these names too, so they count only once it has a rule. */
  lookups: string[];
  /** What its webhooks need. */
  webhooks: string[];
}

export const needsOf = ({ lookups, webhooks }: Switches): string => [...lookups, ...webhooks].join(", ");

/** Whether all the settings are there. If only some are, each missing one is a fault. */
export function isSwitchedOn(forge: string, switches: Switches, context: ForgeContext): boolean {
  const { settings, rulebook, doors } = context;
  const isSet = (name: string): boolean => !!settings.text(name);
  const hasRules = rulebook.topics(forge).size > 0;
  if (!doors.webhook) return hasRules && switches.lookups.every(isSet);

  const cause = [...switches.webhooks, ...hasRules ? switches.lookups : []].find(isSet);
  if (!cause) return false;
  const missing = [...switches.lookups, ...switches.webhooks].filter((name) => !isSet(name));
  for (const name of missing) settings.fault(`${name}: expected a value, as ${cause} is set`);
  return !missing.length;
}
