// Accepting a request, and handing its jobs to the queue.
import { flowOf } from "../gate/match.ts";
import type { Policy } from "../gate/rule.ts";
import type { Accept } from "../gate/verdict.ts";
import { replacedBy, unwantedJobs } from "../gate/withdrawal.ts";
import { queueing } from "../jobs/queueing.ts";
import { type Accepted, baseOf, type Undecided, type Watching, withoutTexts } from "./entry.ts";
import { withoutEntries, withReplaced } from "./item.ts";
import { acceptanceRows, withRequest } from "./ledger.ts";
import type { Snapshot } from "./snapshot.ts";
import { cancelling, type Current, decisionAbout, type Transition } from "./transition.ts";
import { askedRows } from "./watch.ts";

/** Enters the request in the ledger, and fixes its jobs in the entry. */
export async function accept(
  { key, entry, item, now }: Current<Undecided | Watching>,
  verdict: Accept,
  policy: Policy,
  forgeNow: number,
  snapshot: Snapshot,
): Promise<Transition> {
  const { event, match, jobs, meters, replaced } = verdict;
  const rules = meters.flatMap((meter) => meter === "self" ? [] : meter.rule);
  const accepted: Accepted = {
    ...baseOf(entry),
    state: "accepted",
    // The jobs have the texts.
    event: withoutTexts(event),
    reported: { ...entry.reported, byWriter: true },
    jobs,
    rule: match.rule.index,
    flow: flowOf(match),
    counted: rules.length ? { rules, at: event.at } : undefined,
    replaced: unwantedJobs(replaced, "newer-push"),
  };
  const rows = await acceptanceRows(snapshot, verdict, policy, now, forgeNow);
  return {
    to: { key, entry: accepted },
    item: withRequest(withReplaced(withoutEntries(item, key), replaced), verdict, policy, forgeNow),
    change: { put: [...rows, ...askedRows(accepted, verdict, now)] },
    history: [],
  };
}

/** Queues the jobs. `resend` if an earlier try may have queued some of them. */
export function enqueue(current: Current<Accepted>, { resend }: { resend: boolean }): Transition {
  const { key, entry, item } = current;
  const { jobs, rule, flow, counted, replaced } = entry;
  const ids = jobs.map((job) => job.id);
  const decision = decisionAbout(current, { outcome: "queued", rule, flow, jobs: ids });
  // A follow-up's line is about the first request, but its job takes its turn on the pull request.
  const { type, number } = entry.event.item;

  // A withdrawal since the acceptance found no job to cancel, and left its mark on the item.
  const own = item.requests.findLast(({ job }) => job === ids[0]);
  const withdrawn = own?.withdrawn ? unwantedJobs([own], own.withdrawn) : [];
  // A request for an older head may have been accepted while this push was on its way to the queue.
  const outdated = own && !own.withdrawn ? replacedBy(own, item.requests) : [];
  return {
    to: cancelling(current, [...replaced, ...withdrawn, ...unwantedJobs(outdated, "newer-push")]),
    item: withReplaced(withoutEntries(item, key), outdated),
    change: { ...queueing(jobs, { ...decision, type, number }, counted), resend },
    history: [decision],
    decision,
  };
}

/** Where the queue can be written in the store's own commit, an acceptance queues its jobs too. */
export function withEnqueue(transition: Transition, now: number): Transition {
  const { to, item, change } = transition;
  if (to?.entry.state !== "accepted" || !item || !change?.put) return transition;
  const queued = enqueue({ key: to.key, entry: to.entry, event: to.entry.event, item, now }, {
    resend: false,
  });
  return { ...queued, change: { ...queued.change, put: [...change.put, ...queued.change?.put ?? []] } };
}
