// The parts of Azure's objects that are the same in webhooks and in the API.
import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import { readableRows, type SortedRows, sortedRows } from "../odd-rows.ts";

/** Safe in a path, and in one letter case so that ids compare. */
export const Guid = v.pipe(v.string(), v.uuid(), v.toLowerCase());

export const Person = v.pipe(
  v.object({ id: Guid, uniqueName: v.nullish(v.string()) }),
  v.transform(({ id, uniqueName }): Actor => ({ id, login: uniqueName || id })),
);

export const MaybePerson = v.fallback(v.optional(Person), undefined);

export const Repository = v.object({
  id: Guid,
  name: v.string(),
  project: v.object({ id: Guid, name: v.string() }),
});

/** A list's readable rows, and its odd ones. */
export const sortedListOf = <T>(row: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, SortedRows<T>> =>
  v.pipe(v.object({ value: sortedRows(row) }), v.transform((list) => list.value));

/** A list without its odd rows. */
export const listOf = <T>(row: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, T[]> =>
  v.pipe(v.object({ value: readableRows(row) }), v.transform((list) => list.value));

/** The job's `azure` field. A work item's has no `repositoryId`. */
export interface Coordinates {
  project: string;
  projectId: string;
  repository: string;
  repositoryId?: string;
}

/** The comment that a reaction goes on. A pull request's comments are numbered within their thread. */
export interface Anchor {
  comment: number;
  thread?: number;
}
