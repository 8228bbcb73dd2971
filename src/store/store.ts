import { UsageError } from "../system/errors.ts";
import type { History, HistoryLine } from "./history.ts";
import type { Losses } from "./losses.ts";
import type { Message, Move, Queue } from "./queue.ts";

/** The layout of what is stored. Raising it needs a migration in both stores. */
export const FORMAT = 3;

export function checkFormat(found: number, where: string): void {
  if (found <= FORMAT) return;
  throw new UsageError(
    `${where} has format ${found}, and this postern reads up to ${FORMAT}: upgrade postern`,
  );
}

/** Changes with every write of a row. */
export type Version = string;

export interface Row<T> {
  value: T;
  version: Version;
}

/** Rows in order of rank. The rank of a waiting event is the time of its next try. New shelves go last. */
export const SHELVES = [
  "waiting",
  "held",
  "watches",
  "instances",
  "workers",
  "jobs-waiting",
  "jobs-running",
  "jobs-succeeded",
  "jobs-failed",
  "jobs-cancelled",
  "jobs-taken",
] as const;
export type Shelf = typeof SHELVES[number];

export interface Put {
  key: string;
  value: unknown;
  /** `expire` deletes the row after this time. A key is always written with one, or always without. */
  expires?: number;
  /** Likewise always or never given for a key. */
  place?: { shelf: Shelf; rank: number };
  /** Leaves a row that is there already as it is. */
  ifAbsent?: boolean;
}

/** Part of a shelf, from the lowest rank above `after`, or from the highest. */
export interface ShelfRange {
  limit: number;
  after?: number;
  highestFirst?: boolean;
}

/** Adds `member` to the end of a list, which needs no read and meets no conflict. Neither holds a line break. */
export interface Append {
  list: string;
  member: string;
  expires: number;
}

/** `seq` rises with every append. */
export interface ListEntry {
  seq: number;
  member: string;
}

/** Oldest first when `after` is given, and otherwise newest first. */
export interface ListRange {
  limit: number;
  after?: number;
}

/** Applied whole or not at all, and only if every expected row has that version, or is absent for `undefined`. */
export interface Change {
  expect?: [key: string, version: Version | undefined][];
  put?: Put[];
  remove?: string[];
  append?: Append[];
  /** Lines for the history, and what they add to its counters. */
  record?: HistoryLine[];
  count?: Record<string, number>;
  /** An id that the queue knows is left out. A crash may leave these in the queue file without the rest. */
  enqueue?: Message[];
  move?: Move;
  /** An earlier try may have queued some of `enqueue` already. */
  resend?: boolean;
}

/** Versioned rows, a history and a queue, which one commit changes together. It knows nothing of events. */
export interface Store {
  readonly history: History;
  readonly queue: Queue;
  readonly losses: Losses;
  /** Each look at it is a command to a server, which may be billed, so an idle process looks seldom. */
  readonly isRemote: boolean;
  read<T>(key: string): Promise<Row<T> | undefined>;
  /** Resolves once durable, with the version of the rows put, or with `undefined` if an expectation failed. */
  commit(change: Change): Promise<Version | undefined>;
  /** Takes the keys of waiting rows due `by` then, and puts their next turn off `until` later. */
  claim(by: number, until: number, limit: number): Promise<string[]>;
  keys(shelf: Shelf, limit?: number): Promise<string[]>;
  ranks(shelf: Shelf, range: ShelfRange): Promise<{ key: string; rank: number }[]>;
  count(shelf: Shelf): Promise<number>;
  list(name: string, range: ListRange): Promise<ListEntry[]>;
  /** Deletes the rows that have expired. */
  expire(now: number): Promise<void>;
  /** Reads the whole store, where it is postern's own file, and throws a `UsageError` if it is damaged. */
  verify(): Promise<void>;
  close(): Promise<void>;
}

/** The rows on a shelf, lowest rank first. */
export async function shelved<T>(
  store: Store,
  shelf: Shelf,
  limit?: number,
): Promise<(Row<T> & { key: string })[]> {
  const keys = await store.keys(shelf, limit);
  const rows = await Promise.all(keys.map((key) => store.read<T>(key)));
  return rows.flatMap((row, i) => row ? [{ ...row, key: keys[i] }] : []);
}

const writer = crypto.randomUUID().slice(-12);
let writes = 0;
export const nextVersion = (): Version => writer + (writes++).toString(36);
