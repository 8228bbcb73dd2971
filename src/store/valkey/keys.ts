import type { Row } from "../store.ts";

/** The keys of postern's state in Valkey. None has a TTL, so no `volatile-*` policy can evict one. */
export const KEYS = {
  format: "postern:format",
  /** Hash: how many batches each process has committed, and under `lost`, when some were last found missing. */
  writers: "postern:writers",
  /** Hash: key to `<version> <JSON>`. */
  rows: "postern:rows",
  /** Sorted set: the keys of rows and the entries of lists, by expiry time. */
  expiry: "postern:expiry",
  /** Sorted set: keys by shelf and rank. */
  shelves: "postern:shelves",
  /** Sorted set, in lexical order: `<list>\n<seq of 16 digits><member>`. */
  lists: "postern:lists",
  listSeq: "postern:list-seq",
  seq: "postern:seq",
  /** Sorted set: `<seq> <JSON>` by seq. */
  history: "postern:history",
  /** Sorted set, in lexical order: `<term>\n<seq of 16 digits>`. */
  terms: "postern:terms",
  counters: "postern:counters",
};

export const QUEUE_NAME = "pi-jobs";
export const jobKey = (id: string): string => `bull:${QUEUE_NAME}:${id}`;
export const lockKey = (id: string): string => `${jobKey(id)}:lock`;

/** The queue's keys, as BullMQ 5 and 6 lay them out. */
export const BULL = {
  wait: jobKey("wait"),
  paused: jobKey("paused"),
  active: jobKey("active"),
  delayed: jobKey("delayed"),
  prioritized: jobKey("prioritized"),
  waitingChildren: jobKey("waiting-children"),
  completed: jobKey("completed"),
  failed: jobKey("failed"),
  meta: jobKey("meta"),
  marker: jobKey("marker"),
  limiter: jobKey("limiter"),
  events: jobKey("events"),
  /** Ours. Sorted set, by time: the jobs that postern ended, and so must delete one day. */
  ended: "postern:ended-jobs",
  /** Ours. It exists for a few seconds after the store has gone back, and no job starts meanwhile. */
  recovering: "postern:recovering",
};

/** The key of a row that holds `<name> <data>`, so that a job can be sent again after another client deleted it. */
export const copyKey = (id: string): string => `job-copy:${id}`;

export const SEQ_DIGITS = 16;
export const padded = (seq: number): string => String(seq).padStart(SEQ_DIGITS, "0");

/** Splits `<version or seq> <JSON>`. */
export function unpack<T>(text: string): Row<T> {
  const space = text.indexOf(" ");
  return { version: text.slice(0, space), value: JSON.parse(text.slice(space + 1)) };
}
