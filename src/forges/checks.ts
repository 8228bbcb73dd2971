// How a forge shows the checks on the head of a pull request.
import type { Check } from "../gate/checks.ts";
import type { Event } from "../gate/event.ts";

export interface ForgeCheck extends Check {
  /** What the check says of itself, for when it has no log. */
  summary?: string | null;
  /** The end of its log, as it came. */
  readLog?(): Promise<string>;
}

export interface PullChecks {
  isOpen: boolean;
  /** The pull request's head commit. */
  head: string;
  /** The latest run of each check on that commit. */
  checks(): Promise<ForgeCheck[]>;
}

/** A pull request, as an event on it names it. */
export type PullName = Pick<Event, "connection" | "repo"> & { item: { number: number } };

/** Of the rows that have one `nameOf`, only the last that was made counts. */
export function latestOfEach<Row extends { id: number }>(rows: Row[], nameOf: (row: Row) => string): Row[] {
  return [...new Map(rows.toSorted((a, b) => a.id - b.id).map((row) => [nameOf(row), row])).values()];
}
