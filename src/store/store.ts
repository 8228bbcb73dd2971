import { UsageError } from "../system/errors.ts";
import type { History, Line } from "./history.ts";
import type { Message, Queue } from "./queue.ts";

/** The layout of what is stored. Raising it needs a migration in both stores. */
export const FORMAT = 1;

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

/** Lists of rows in order of rank. The rank of a waiting event is the time of its next try. */
export const SHELVES = ["waiting", "held", "watches", "instances"] as const;
export type Shelf = typeof SHELVES[number];

export interface Put {
  key: string;
  value: unknown;
  /** `expire` deletes the row after this time. A key is always written with one, or always without. */
  expires?: number;
  /** Likewise always or never given for a key. */
  place?: { shelf: Shelf; rank: number };
}

/** Applied whole or not at all, and only if every expected row has that version, or is absent for `undefined`. */
export interface Change {
  expect?: [key: string, version: Version | undefined][];
  put?: Put[];
  remove?: string[];
  /** Lines for the history, and what they add to its counters. */
  record?: Line[];
  count?: Record<string, number>;
  /** Reach the queue before the rest is applied, so a crash leaves the change to be made again. */
  enqueue?: Message[];
  /** An earlier try may have queued some of `enqueue` already. */
  resend?: boolean;
}

/** Versioned rows, a history and a queue, which one commit changes together. It knows nothing of events. */
export interface Store {
  readonly history: History;
  readonly queue: Queue;
  read<T>(key: string): Promise<Row<T> | undefined>;
  /** Resolves once durable, with the version of the rows put, or with `undefined` if an expectation failed. */
  commit(change: Change): Promise<Version | undefined>;
  /** Takes the keys of waiting rows due `by` then, and puts their next turn off `until` later. */
  claim(by: number, until: number, limit: number): Promise<string[]>;
  keys(shelf: Shelf, limit?: number): Promise<string[]>;
  count(shelf: Shelf): Promise<number>;
  /** Deletes the rows that have expired. */
  expire(now: number): Promise<void>;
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
