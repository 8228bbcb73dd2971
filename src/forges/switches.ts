// How the settings switch on a forge that has one fixed token.
import type { Doors, ForgeContext } from "./forge.ts";

export interface Switches {
  /** What its lookups need. Other programs use these names too, so they count only once it has a rule. */
  lookups: string[];
  /** What its webhooks need. */
  webhooks: string[];
  /** The setting that names the repositories to poll, if it can be polled. */
  polls?: string;
}

export function needsOf({ lookups, webhooks, polls }: Switches): string {
  const withWebhooks = [...lookups, ...webhooks].join(", ");
  return polls ? `${withWebhooks} (or, to poll it, ${[...lookups, polls].join(", ")})` : withWebhooks;
}

/**
 * Which of this command's doors the settings open for the forge; `undefined` if it is off. If only some of a
 * door's settings are there, each missing one is a fault.
 */
export function switchedOn(forge: string, switches: Switches, context: ForgeContext): Doors | undefined {
  const { lookups, webhooks, polls } = switches;
  const { settings, rulebook, doors } = context;
  const isSet = (name: string): boolean => !!settings.text(name);
  const areSet = (names: string[], cause: string): boolean => {
    const missing = names.filter((name) => !isSet(name));
    for (const name of missing) settings.fault(`${name}: expected a value, as ${cause} is set`);
    return !missing.length;
  };
  const hasRules = rulebook.topics(forge).size > 0;

  // `--repo` does not say whose repositories it names, unless the rules are all this forge's.
  const { repos, rules } = rulebook.policy;
  const byFlag = repos && hasRules && rules.every(({ dialect }) => dialect.name === forge);
  const pollCause = polls && (isSet(polls) ? polls : byFlag ? "--repo" : undefined);
  const poll = !!doors.poll && !!pollCause;
  if (poll && !areSet(lookups, pollCause)) return undefined;

  const hookCause = doors.webhook && [...webhooks, ...hasRules && !pollCause ? lookups : []].find(isSet);
  if (hookCause) return areSet([...lookups, ...webhooks], hookCause) ? { webhook: true, poll } : undefined;
  return poll || (hasRules && lookups.every(isSet)) ? { webhook: false, poll } : undefined;
}
