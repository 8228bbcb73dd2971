import { setImmediate } from "node:timers/promises";
import { HOLDS } from "../gate/reasons.ts";
import { itemTerm, type Outcome, outcomeTerm, type Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { MINUTE } from "../system/clock.ts";
import { type Filter, passes } from "./filter.ts";

/** `before` and `after` are `seq` values. */
export interface SearchRange {
  limit: number;
  before?: number;
  after?: number;
  /** Give up after reading this many lines. */
  budget?: number;
}

export interface SearchResult {
  /** Newest first. */
  lines: Recorded[];
  /** The newest `seq` in the history: the `after` that finds what comes next. */
  head: number;
  /** How far it got, unless it reached the end. Its `seq` is the `before` that goes on. */
  stopped?: StopPoint;
}

interface StopPoint {
  seq: number;
  at: number;
}

/** A budget that reaches through a whole history of the default limit. */
export const FULL_BUDGET = 100_000;

const FIRST_PAGE = 64;
const LARGEST_PAGE = 1024;
/** Lines are in the order of their writing, which instances' clocks and late writes put a little out of time. */
const MOST_OUT_OF_ORDER = 5 * MINUTE;
const ABOUT_HOLDS: Outcome[] = ["held", "released", "discarded"];

export const newestSeq = async (store: Store): Promise<number> =>
  (await readHistory(store, { limit: 1 }))[0]?.seq ?? 0;

/** The newest lines that pass `filter`. */
export async function search(store: Store, filter: Filter, range: SearchRange): Promise<SearchResult> {
  const head = await newestSeq(store);
  const { limit, after = 0, before = head + 1 } = range;
  const earliest = (filter.since ?? 0) - MOST_OUT_OF_ORDER;
  const terms = subjectTerms(filter) ?? outcomeTerms(filter);
  const lines: Recorded[] = [];
  let { budget = Infinity } = range;
  for await (const page of pagesBetween(store, after, before, terms)) {
    for (const line of page) {
      if (line.at < earliest) return { lines, head };
      if (passes(line, filter)) lines.push(line);
      if (lines.length === limit || --budget <= 0) {
        return { lines, head, stopped: { seq: line.seq, at: line.at } };
      }
    }
  }
  return { lines, head };
}

/** The terms that lead straight to an id's or an item's lines. */
function subjectTerms({ subject }: Filter): string[] | undefined {
  if (!subject) return undefined;
  if ("id" in subject) return [subject.id];
  const { repos, number } = subject;
  return number ? repos.map((repo) => itemTerm(repo, number)) : undefined;
}

/** Terms that between them cover every line that passes; `undefined` stands for the whole history. */
function outcomeTerms({ outcomes, reasons }: Filter): (string | undefined)[] {
  outcomes ??= reasons?.every((reason) => reason in HOLDS) ? ABOUT_HOLDS : undefined;
  return outcomes && !outcomes.includes("ignored") ? outcomes.map(outcomeTerm) : [undefined];
}

/** The lines that have one of `terms`, newest first. Only one page is in memory at a time. */
async function* pagesBetween(
  store: Store,
  after: number,
  before: number,
  terms: (string | undefined)[],
): AsyncGenerator<Recorded[]> {
  for (let limit = FIRST_PAGE; before > after + 1; limit = Math.min(4 * limit, LARGEST_PAGE)) {
    const read = await Promise.all(
      [...new Set(terms)].map((term) => readHistory(store, { term, before, limit })),
    );
    const lines = read.flat().filter(({ seq }) => seq > after).sort((a, b) => b.seq - a.seq).slice(0, limit);
    yield lines;
    if (lines.length < limit) return;
    before = lines[limit - 1].seq;
    // The embedded store is synchronous: let webhooks in between pages.
    await setImmediate();
  }
}
