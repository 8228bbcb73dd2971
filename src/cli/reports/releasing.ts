// The two ways to get a released event through the rest of the gate.
import type { RuleFlags } from "../../config/rulebook.ts";
import type { Settings } from "../../config/settings.ts";
import { sharePause } from "../../forges/shared-pause.ts";
import { match } from "../../gate/match.ts";
import { type InboxRow, waiting } from "../../intake/entry.ts";
import type { Inbox } from "../../intake/inbox.ts";
import { Intake } from "../../intake/intake.ts";
import { standing } from "../../reports/unsettled.ts";
import { itemName } from "../../reports/subject.ts";
import { readDeployment } from "../../service/deployment.ts";
import type { Recorded } from "../../history/decision.ts";
import { readHistory } from "../../history/history.ts";
import type { Store } from "../../store/store.ts";
import { SECOND } from "../../system/clock.ts";
import { QUIET } from "../quiet.ts";

const { clock } = QUIET;
const LOOK_EVERY = SECOND / 10;
const LONGEST_SILENCE = 15 * SECOND;

async function releaseEach(inbox: Inbox, rows: InboxRow[]): Promise<InboxRow[]> {
  return (await Promise.all(rows.map((row) => inbox.release(row)))).filter((row) => row !== undefined);
}

/** What the history has gained about `row`'s event since the line `after`, oldest first. */
export async function linesSince(store: Store, row: InboxRow, after: number): Promise<Recorded[]> {
  const { delivery, event } = standing(row);
  return (await readHistory(store, { term: delivery, after, limit: 100 })).filter((line) =>
    line.event === event
  );
}

/** Leaves the events to a running postern, and waits for as long as it goes on deciding them. */
export async function handOver(store: Store, inbox: Inbox, rows: InboxRow[], after: number): Promise<void> {
  let pending = await releaseEach(inbox, rows);
  // A release leases the event to whoever made it.
  await Promise.all(
    pending.map(({ key, value, version }) =>
      store.commit({ expect: [[key, version]], put: [waiting(key, value, clock.now())] })
    ),
  );
  for (let heardAt = clock.now(); pending.length && clock.now() - heardAt < LONGEST_SILENCE;) {
    await clock.sleep(LOOK_EVERY);
    const lines = await Promise.all(pending.map((row) => linesSince(store, row, after)));
    const undecided = pending.filter((_, i) => lines[i].every(({ outcome }) => outcome === "released"));
    if (undecided.length < pending.length) heardAt = clock.now();
    pending = undecided;
  }
}

/** Decides the events in this process. They stay held if its settings are not fit to. */
export async function settleHere(
  store: Store,
  rows: InboxRow[],
  settings: Settings,
  flags: RuleFlags,
): Promise<void> {
  const { rulebook, forges, connections } = readDeployment(settings, QUIET, {}, flags);
  settings.check();
  // A refusal is final, so other rules than those that held the event must not get to make one.
  for (const row of rows.filter(({ value }) => typeof match(value.event, rulebook.policy) === "string")) {
    settings.fault(
      `no rule of ${rulebook.source} matches the held event on ${itemName(standing(row))}: ` +
        "give the --label or --triggers that postern runs with, or end it with --discard",
    );
  }
  settings.check();

  const { inbox, lookups, settler, journal } = new Intake(store, rulebook, forges, QUIET);
  await Promise.all(connections.map(({ budget }) => sharePause(store, budget, clock)));
  await Promise.all(
    rows.flatMap(({ value }) => lookups.connection(value.event) ?? []).map((connection) =>
      lookups.identity(connection)
    ),
  );
  await Promise.all((await releaseEach(inbox, rows)).map((row) => settler.settle(row)));
  await journal.flush();
}
