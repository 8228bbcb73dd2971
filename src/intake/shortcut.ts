import { decide } from "../gate/decide.ts";
import { noFacts } from "../gate/facts.ts";
import type { Match } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import { accept, type Acceptance } from "./acceptance.ts";
import type { Entry } from "./entry.ts";
import type { IntakeParts } from "./parts.ts";

/**
 * Stores and accepts an event in one commit, when nothing need be looked up: it is whole, and its actor was
 * found to have write access a moment ago. `undefined` if it has to go through the inbox after all.
 */
export async function acceptAtOnce(
  parts: IntakeParts,
  entry: Entry,
  matches: Match[],
  policy: Policy,
): Promise<Acceptance | undefined> {
  const { store, lookups, ledgers } = parts;
  const { event } = entry;
  if (event.partial || !event.actor || !lookups.isKnownWriter(event, event.actor)) return undefined;
  const connection = lookups.connection(event);
  const identity = connection && lookups.knownIdentity(connection);
  if (!identity) return undefined;

  const ledger = ledgers.guess();
  const facts = noFacts(connection.budget.now());
  facts.ownIds = identity.ids;
  facts.writers.set(event.actor.id, true);
  facts.ledger = await ledger.of(event, policy);
  const verdict = decide(event, matches, policy, facts);
  if (verdict.kind !== "accept") return undefined;
  const grounds = { entry, ledger, policy, now: facts.now };
  // A queue that cannot be written must not keep the event from being stored.
  return await accept(parts, verdict, grounds, store.queue.joinsCommit ? "queue" : "freeze").catch(() =>
    undefined
  );
}
