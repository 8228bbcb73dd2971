/** One entry of the history, and the terms that it can be looked up by. */
export interface HistoryLine {
  value: object;
  terms: string[];
}

/** Newest first, or oldest first when `after` is given. `before` and `after` are `seq` values. */
export interface HistoryRange {
  term?: string;
  before?: number;
  after?: number;
  limit: number;
}

/** The lines that commits have recorded, each with a `seq` higher than those before it, and their counters. */
export interface History {
  read<T>(range: HistoryRange): Promise<(T & { seq: number })[]>;
  /** Deletes a run of consecutive lines, given oldest first. */
  forget(lines: { seq: number; terms: string[] }[]): Promise<void>;
  counters(): Promise<Record<string, number>>;
  dropCounters(names: string[]): Promise<void>;
}
