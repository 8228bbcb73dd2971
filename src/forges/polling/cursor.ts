// Reading a newest-first list up to where the last read ended, losing nothing.
import type { Topic } from "../../gate/rule.ts";
import { SECOND } from "../../system/clock.ts";
import { ForgeError, READ_LAG } from "../forge.ts";
import { mayBeSince, type OddRow } from "../odd-rows.ts";
import type { Feed, FeedResult, RepoState, Watched } from "./source.ts";

/** A row may appear this much later than newer ones. */
export const OVERLAP = READ_LAG;
/** A longer backlog continues in the next cycle. */
const PAGES_PER_READ = 50;
const TEXT_PER_READ = 8_000_000;

/** All times are on the forge's clock. */
export interface Cursor {
  /** The second in which watching began. Nothing before it counts. */
  floor: number;
  /** Rows from this time on are read again. */
  since: number;
  /** The time of the newest row, at the end of the last pass; absent before the first. */
  mark?: number;
  /** The rows from `since` on that are handled, with their times. */
  seen: Record<string, number>;
  etag?: string;
  /** The page at which an unfinished pass goes on. */
  resume?: string;
  /** When the list was last known to hold nothing unread. */
  readAt: number;
  /** Read again in the next cycle, whatever the hint says. */
  unfinished?: boolean;
}

/** Whatever moved at `movedAt` stays watched until it has been read a whole overlap later. */
export const stillWatched = (movedAt: number, readAt: number): boolean => movedAt > readAt - OVERLAP;

/** A feed whose position is a cursor under its name. `read` gives the cursor's next value. */
export function listFeed<State extends RepoState>(
  name: string,
  read: (
    repo: Watched<State>,
    cursor: Cursor,
    topics: Set<Topic>,
  ) => Promise<FeedResult & { cursor: Cursor }>,
): Feed<State> {
  return {
    name,
    isArmed: ({ cursors }) => name in cursors,
    arm({ cursors }, floor) {
      if (floor === undefined) delete cursors[name];
      else cursors[name] = { floor, since: floor, seen: {}, readAt: floor };
    },
    async read(repo, topics) {
      const { cursors } = repo.state;
      const before = cursors[name];
      if (!before) return { events: [] };
      const { cursor, ...result } = await read(repo, before, topics);
      cursors[name] = cursor;
      return result;
    },
  };
}

export interface Page<Row> {
  rows: Row[];
  odd?: OddRow[];
  next?: string;
  etag?: string;
  /** How many rows the whole list had when this page was read, where the forge says. */
  total?: string;
}

export interface List<Row> {
  path: string;
  /** The pages from `target` on, or none if `etag` is still current. */
  pages(target: string, etag?: string): AsyncIterable<Page<Row>>;
  /** Whether the forge ends the list at this page, however much is older. */
  isCutOffAt?(target: string): boolean;
  id(row: Row): string | number;
  time(row: Row): number;
  /** How many characters of text a row holds, where that can be many. */
  size?(row: Row): number;
  /** Read past the cursor, to the end. */
  whole?: boolean;
}

export interface ListRead<Row> {
  /** Every row received, oldest first. */
  rows: Row[];
  /** Those not seen before. */
  fresh: Row[];
  /** To be saved only once the fresh rows are stored. */
  cursor: Cursor;
  /** The pass got to the end of the list. */
  ended?: boolean;
  /** The forge would not go back as far as the cursor. */
  gap?: boolean;
  /** A row that may be new could not be read. */
  skipped?: boolean;
  notModified?: boolean;
  /** What cut the read short, after at least one page. */
  error?: unknown;
}

/** What exists at the first read was there before watching began, even if it shares that second. */
export const countsFrom = ({ since, mark, resume }: Cursor): number =>
  mark === undefined && !resume ? since + SECOND : since;

/** `started` is the time now. */
export async function readList<Row>(
  list: List<Row>,
  cursor: Cursor,
  started: number,
): Promise<ListRead<Row>> {
  const { rows, pages, etag, stop, at, error, skipped } = await fetchRows(list, cursor);
  if (!pages) return { rows, fresh: [], cursor: { ...cursor, readAt: started }, notModified: true };

  const seen = { ...cursor.seen };
  const from = countsFrom(cursor);
  const fresh = rows.filter((row) => {
    const [id, time] = [list.id(row), list.time(row)];
    if (time < cursor.since || id in seen) return false;
    seen[id] = time;
    return time >= from;
  });
  const reading = { rows, fresh, ended: stop === "end", gap: stop === "gap", error, skipped };
  // The last page is read again on resuming, in case deleted rows have pulled others up into it.
  if (!stop) {
    return { ...reading, cursor: { ...cursor, seen, resume: at, etag: undefined, unfinished: true } };
  }

  const before = cursor.mark ?? cursor.floor;
  const mark = Object.values(seen).reduce(
    (newest, time) => Math.max(newest, Math.min(time, started)),
    before,
  );
  // Rows can slip between pages, so what took several is covered by a second pass before it is left behind.
  const paged = pages > 1 || !!cursor.resume;
  const since = Math.max(cursor.since, (paged ? before : mark) - OVERLAP);
  const unfinished = !!cursor.resume || (paged && mark > before);
  return {
    ...reading,
    cursor: {
      floor: cursor.floor,
      since,
      mark,
      seen: Object.fromEntries(Object.entries(seen).filter(([, time]) => time >= since)),
      // An unchanged first page says nothing about a late row on the second.
      etag: unfinished || (paged && started - mark < OVERLAP) ? undefined : etag,
      readAt: cursor.resume ? cursor.readAt : started,
      unfinished,
    },
  };
}

interface Fetched<Row> {
  rows: Row[];
  pages: number;
  /** Of the first page. */
  etag?: string;
  /** The last page read. */
  at: string;
  /** Absent if the pass is unfinished. */
  stop?: "cursor" | "end" | "gap";
  skipped?: boolean;
  error?: unknown;
}

async function fetchRows<Row>(list: List<Row>, cursor: Cursor): Promise<Fetched<Row>> {
  let target = cursor.resume ?? list.path;
  const fetched: Fetched<Row> = { rows: [], pages: 0, at: target };
  let text = 0;
  try {
    for await (const page of list.pages(target, list.whole ? undefined : cursor.etag)) {
      if (!fetched.pages) fetched.etag = page.etag;
      fetched.pages++;
      for (const row of page.rows) text += list.size?.(row) ?? 0;
      fetched.rows.push(...page.rows);
      if (mayBeSince(cursor.since, page.odd)) fetched.skipped = true;
      fetched.at = target;
      const oldest = page.rows.at(-1);
      const reached = !list.whole && oldest !== undefined && list.time(oldest) < cursor.since;
      if (!page.next) fetched.stop = !reached && list.isCutOffAt?.(target) ? "gap" : "end";
      else if (reached) fetched.stop = "cursor";
      // A pass goes on at its last page, so it takes two to get anywhere.
      const enough = fetched.pages === PAGES_PER_READ || (fetched.pages > 1 && text > TEXT_PER_READ);
      if (!page.next || reached || enough) break;
      target = page.next;
    }
  } catch (error) {
    if (!fetched.pages) throw error;
    if (error instanceof ForgeError && error.status === 422) fetched.stop = "gap";
    else fetched.error = error;
  }
  fetched.rows.reverse();
  return fetched;
}
