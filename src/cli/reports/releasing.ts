// The two ways to get a released event through the rest of the gate.
import type { RuleFlags } from "../../config/rulebook.ts";
import type { Settings } from "../../config/settings.ts";
import { sharePause } from "../../forges/shared-pause.ts";
import { match } from "../../gate/match.ts";
import type { InboxRow } from "../../intake/entry.ts";
import type { Inbox } from "../../intake/inbox.ts";
import { Intake } from "../../intake/intake.ts";
import { isJobLine } from "../../reports/sentences.ts";
import { arrivalKey } from "../../reports/events.ts";
import { currentLine } from "../../reports/unsettled.ts";
import { itemName } from "../../reports/subject.ts";
import { readDeployment } from "../../service/deployment.ts";
import type { Recorded } from "../../history/decision.ts";
import { readHistory } from "../../history/history.ts";
import type { Store } from "../../store/store.ts";
import { SECOND, stopwatch } from "../../system/clock.ts";
import { QUIET } from "../quiet.ts";

const { clock } = QUIET;
const LOOK_EVERY = SECOND / 10;
const PAGE = 1000;
const LONGEST_SILENCE = 15 * SECOND;

async function releaseEach(inbox: Inbox, rows: InboxRow[], delay?: number): Promise<InboxRow[]> {
  return (await Promise.all(rows.map((row) => inbox.release(row, delay)))).filter((row) => row !== undefined);
}

/** Follows the history from where it ends, and keeps what it gains about some events. */
export class HistoryFollower {
  #store: Store;
  #after: number;
  #lines: Map<string, Recorded[]>;

  /** `after` is the `seq` of the history's last line. */
  constructor(store: Store, rows: InboxRow[], after: number) {
    this.#store = store;
    this.#after = after;
    this.#lines = new Map(rows.map((row) => [arrivalKey(currentLine(row)), []]));
  }

  /** Reads what is new, and gives the lines among it that are about the events. */
  async catchUp(): Promise<Recorded[]> {
    const page = await readHistory(this.#store, { after: this.#after, limit: PAGE });
    this.#after = page.at(-1)?.seq ?? this.#after;
    // What becomes of a job is no longer the release's doing.
    const gained = page.filter((line) => this.#lines.has(arrivalKey(line)) && !isJobLine(line));
    for (const line of gained) this.#lines.get(arrivalKey(line))?.push(line);
    return page.length < PAGE ? gained : [...gained, ...await this.catchUp()];
  }

  /** Oldest first. */
  linesOf(row: InboxRow): Recorded[] {
    return this.#lines.get(arrivalKey(currentLine(row))) ?? [];
  }
}

/** Leaves the events to a running postern, and waits for as long as it goes on deciding them. */
export async function handOver(
  inbox: Inbox,
  rows: InboxRow[],
  follower: HistoryFollower,
): Promise<void> {
  const released = await releaseEach(inbox, rows, 0);
  const undecided = new Set(released.map((row) => arrivalKey(currentLine(row))));
  let silence = stopwatch(clock);
  while (undecided.size && silence() < LONGEST_SILENCE) {
    await clock.sleep(LOOK_EVERY);
    for (const line of await follower.catchUp()) {
      if (line.outcome !== "released" && undecided.delete(arrivalKey(line))) silence = stopwatch(clock);
    }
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
  // An entry of an older format names no rules. A refusal is final, so rules that it never matched must not make one.
  for (
    const row of rows.filter(({ value }) =>
      !value.policy && typeof match(value.event, rulebook.policy) === "string"
    )
  ) {
    settings.fault(
      `no rule of ${rulebook.source} matches the held event on ${itemName(currentLine(row))}: ` +
        "give the --label or --triggers that postern runs with, or end it with --discard",
    );
  }
  settings.check();

  const { inbox, lookups, scheduler, journal } = new Intake(store, rulebook, forges, QUIET);
  await Promise.all(connections.map(({ budget }) => sharePause(store, budget, clock)));
  await Promise.all(
    rows.flatMap(({ value }) => lookups.connection(value.event) ?? []).map((connection) =>
      lookups.identity(connection)
    ),
  );
  await Promise.all((await releaseEach(inbox, rows)).map((row) => scheduler.settle(row)));
  await journal.flush();
}
