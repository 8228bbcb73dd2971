// Turning failed checks into one more job for the same request.
import type { Case } from "../gate/decide.ts";
import type { ConfirmedEvent } from "../gate/event.ts";
import { meterName, noFacts } from "../gate/facts.ts";
import { decideFollowUp } from "../gate/follow-up.ts";
import type { FailingCheck } from "../jobs/agents-work.ts";
import { wholeSecond } from "../system/clock.ts";
import { accept } from "./accept.ts";
import type { Watching } from "./entry.ts";
import { readMeter } from "./ledger.ts";
import type { IntakeParts } from "./parts.ts";
import type { Snapshot } from "./snapshot.ts";
import { type Current, hold, type Transition } from "./transition.ts";

/** Accepts the follow-up, or holds it. `undefined` if the store has lost the rule that it is under. */
export async function followUp(
  { store, policies }: IntakeParts,
  read: () => Current<Watching>,
  failingChecks: FailingCheck[],
  snapshot: Snapshot,
): Promise<Transition | undefined> {
  const current = read();
  const { entry: { watch, released }, item, now, forgeNow = now } = current;
  const policy = await policies.get(current.entry.policy);
  const [rule, named] = watch.rules.map((id) => policy.rules.find((rule) => rule.id === id));
  if (!rule) return undefined;

  // The limits count it now, and a later close takes it back. A forge dates a close in whole seconds.
  const event = { ...current.event, at: wholeSecond(forgeNow) } as ConfirmedEvent;
  const dated = { ...current, event, entry: { ...current.entry, event, received: now } };
  const job = { id: watch.followUp.id, data: { ...watch.followUp.data, failingChecks } };
  const facts: Case["facts"] = {
    ...noFacts(forgeNow),
    waived: { holds: released?.holds ?? {} },
    ownIds: [],
    ledger: { onItem: item.requests, withdrawals: [], spent: [] },
  };
  for (;;) {
    const step = decideFollowUp({ event, policy, facts }, event, { rule, named }, job);
    if (step.kind === "accept") return await accept(dated, step, policy, forgeNow, snapshot);
    if (step.kind === "hold") return hold(dated, { reason: step.reason, rule: step.rule.index });
    facts.meters.set(meterName(step.meter), await readMeter(store, snapshot, event, step.meter));
  }
}
