import { setImmediate } from "node:timers/promises";
import { HOLDS } from "../gate/reasons.ts";
import { itemTerm, type Outcome, outcomeTerm, type Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { MINUTE } from "../system/clock.ts";
import { type Filter, passes } from "./filter.ts";
import { type Condition, conditionsOf, SEGMENT } from "./index/columns.ts";
import { readIndexed, sift } from "./index/segments.ts";

/** `before` and `after` are `seq` values. */
export interface Reach {
  limit: number;
  before?: number;
  after?: number;
  /** Give up after about the work of reading this many lines. */
  budget?: number;
}

export interface Hits {
  /** Newest first. */
  lines: Recorded[];
  /** The newest `seq` in the history: the `after` that finds what comes next. */
  head: number;
  /** How far it got, unless it reached the end. Its `seq` is the `before` that goes on. */
  stopped?: Bookmark;
}

interface Bookmark {
  seq: number;
  at: number;
}

/** Lines that may pass, newest first, and the position down to which the index has ruled out all others. */
interface Candidates {
  lines: Recorded[];
  siftedTo?: Bookmark;
}

const FIRST_PAGE = 64;
const LARGEST_PAGE = 1024;
const SEGMENTS_AT_ONCE = 16;
/** Sifting a segment takes about as long as reading this many lines. */
const SIFT_COST = 24;
/** Lines are in the order of their writing, which instances' clocks and late writes put a little out of time. */
const DISORDER = 5 * MINUTE;
const ABOUT_HOLDS: Outcome[] = ["held", "released", "discarded"];

export const newestSeq = async (store: Store): Promise<number> =>
  (await readHistory(store, { limit: 1 }))[0]?.seq ?? 0;

/** The newest lines that pass `filter`. */
export async function search(store: Store, filter: Filter, reach: Reach): Promise<Hits> {
  const head = await newestSeq(store);
  const { limit, after = 0, before = head + 1 } = reach;
  const isTooOld = ({ at }: Bookmark): boolean => at < (filter.since ?? 0) - DISORDER;
  const lines: Recorded[] = [];
  let { budget = Infinity } = reach;
  for await (const page of pages(store, filter, before, after)) {
    for (const line of page.lines) {
      if (isTooOld(line)) return { lines, head };
      if (passes(line, filter)) lines.push(line);
      if (lines.length === limit || --budget <= 0) {
        return { lines, head, stopped: { seq: line.seq, at: line.at } };
      }
    }
    if (!page.siftedTo) continue;
    if (isTooOld(page.siftedTo)) break;
    budget -= SIFT_COST;
    if (budget <= 0) return { lines, head, stopped: page.siftedTo };
  }
  return { lines, head };
}

async function* pages(
  store: Store,
  filter: Filter,
  before: number,
  after: number,
): AsyncGenerator<Candidates> {
  const direct = subjectTerms(filter);
  const conditions = conditionsOf(filter);
  if (direct || !conditions.length) return yield* readBack(store, direct ?? [undefined], before, after);
  const { first, end } = await readIndexed(store);
  yield* readBack(store, outcomeTerms(filter), before, Math.max(after, end * SEGMENT));
  yield* siftBack(store, conditions, Math.min(before, end * SEGMENT + 1), Math.max(after, first * SEGMENT));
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

async function* readBack(
  store: Store,
  terms: (string | undefined)[],
  before: number,
  after: number,
): AsyncGenerator<Candidates> {
  for (let limit = FIRST_PAGE; before > after + 1; limit = Math.min(4 * limit, LARGEST_PAGE)) {
    const read = await Promise.all(
      [...new Set(terms)].map((term) => readHistory(store, { term, before, limit })),
    );
    const lines = read.flat().filter(({ seq }) => seq > after).sort((a, b) => b.seq - a.seq).slice(0, limit);
    yield { lines };
    if (lines.length < limit) return;
    before = lines[limit - 1].seq;
    // The embedded store is synchronous: let webhooks in between pages.
    await setImmediate();
  }
}

async function* siftBack(
  store: Store,
  conditions: Condition[],
  before: number,
  after: number,
): AsyncGenerator<Candidates> {
  if (before <= after + 1) return;
  const [newest, oldest] = [before - 2, after].map((seq) => Math.floor(seq / SEGMENT));
  for (let top = newest; top >= oldest; top -= SEGMENTS_AT_ONCE) {
    const segments = Array.from({ length: Math.min(SEGMENTS_AT_ONCE, top - oldest + 1) }, (_, i) => top - i);
    for (const sifted of await Promise.all(segments.map((segment) => sift(store, segment, conditions)))) {
      const seqs = sifted.seqs.filter((seq) => seq < before && seq > after);
      while (seqs.length) {
        yield { lines: await readEach(store, seqs.splice(0, FIRST_PAGE)) };
        await setImmediate();
      }
      if (sifted.oldest.seq > after + 1) yield { lines: [], siftedTo: sifted.oldest };
    }
    await setImmediate();
  }
}

/** Leaves out those that have been pruned. */
async function readEach(store: Store, seqs: number[]): Promise<Recorded[]> {
  const read = seqs.map((seq) => readHistory(store, { after: seq - 1, before: seq + 1, limit: 1 }));
  return (await Promise.all(read)).flat();
}
