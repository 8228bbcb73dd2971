import { setImmediate } from "node:timers/promises";
import { HOLDS } from "../gate/reasons.ts";
import { itemTerm, type Outcome, outcomeTerm, type Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { MINUTE } from "../system/clock.ts";
import { type Filter, passes } from "./filter.ts";

/** `before` and `after` are `seq` values. */
export interface Reach {
  limit: number;
  before?: number;
  after?: number;
  /** Give up after reading about this many lines. */
  budget?: number;
}

export interface Found {
  /** Newest first. */
  lines: Recorded[];
  /** The newest `seq` in the history: the `after` that finds what comes next. */
  head: number;
  /** The last line read, unless the search reached the end. Its `seq` is the `before` that goes on. */
  stopped?: { seq: number; at: number };
}

const FIRST_PAGE = 64;
const LARGEST_PAGE = 1024;
/** Lines are in the order of their writing, which instances' clocks and late writes put a little out of time. */
const DISORDER = 5 * MINUTE;
const ABOUT_HOLDS: Outcome[] = ["held", "released", "discarded"];

/** Index terms that between them cover every line that passes; `undefined` stands for the whole history. */
function termsFor({ subject, outcomes, reasons }: Filter): (string | undefined)[] {
  if (subject && "id" in subject) return [subject.id];
  if (subject?.number) return subject.repos.map((repo) => itemTerm(repo, subject.number!));
  outcomes ??= reasons?.every((reason) => reason in HOLDS) ? ABOUT_HOLDS : undefined;
  return outcomes && !outcomes.includes("ignored") ? outcomes.map(outcomeTerm) : [undefined];
}

/** The newest lines that pass `filter`. */
export async function search(store: Store, filter: Filter, reach: Reach): Promise<Found> {
  const head = (await readHistory(store, { limit: 1 }))[0]?.seq ?? 0;
  const terms = [...new Set(termsFor(filter))];
  const { limit, after = 0 } = reach;
  let { before = head + 1, budget = Infinity } = reach;
  const lines: Recorded[] = [];
  for (let size = FIRST_PAGE; before > after + 1; size = Math.min(4 * size, LARGEST_PAGE)) {
    const pages = await Promise.all(terms.map((term) => readHistory(store, { term, before, limit: size })));
    for (const line of pages.flat().sort((a, b) => b.seq - a.seq).slice(0, size)) {
      if (line.seq <= after || line.at < (filter.since ?? 0) - DISORDER) return { lines, head };
      if (passes(line, filter)) lines.push(line);
      before = line.seq;
      if (lines.length === limit || --budget <= 0) {
        return { lines, head, stopped: { seq: line.seq, at: line.at } };
      }
    }
    if (pages.flat().length < size) break;
    // The embedded store is synchronous: let webhooks in between pages.
    await setImmediate();
  }
  return { lines, head };
}
