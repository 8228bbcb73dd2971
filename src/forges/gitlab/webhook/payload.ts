// What the payloads of issues, merge requests and notes share.
import * as v from "valibot";
import type { Actor, Event, Item } from "../../../gate/event.ts";
import { readableRows } from "../../odd-rows.ts";
import { Body, Id, type Read } from "../../payload.ts";
import type { Clues } from "../confirm/delivered.ts";

/** An event's own part. Its `id` and `covers` need only be unique in the project. */
export type Particulars = Partial<Event> & Pick<Event, "kind" | "at" | "item"> & {
  id: string;
  covers?: string;
};

/** One delivery, as it is being read. */
export interface Incoming {
  read: Read;
  action: string;
  user: Actor | null;
  /** On GitLab's clock. */
  now: number;
  /** Whether some rule listens for events of its kind. */
  isWanted(event: Particulars): boolean;
  matches(event: Particulars): boolean;
}

export const Word = v.nullish(v.string(), "");
export const Labels = v.nullish(
  readableRows(v.pipe(v.object({ title: v.string() }), v.transform(({ title }) => title))),
  [],
);

export const Attributes = v.object({
  iid: Id,
  title: v.string(),
  description: Body,
  labels: Labels,
  author_id: v.nullish(Id),
  // Of a merge request.
  draft: v.nullish(v.boolean()),
  work_in_progress: v.nullish(v.boolean()),
  source_project_id: v.nullish(Id),
  target_project_id: v.nullish(Id),
  source_branch: v.nullish(v.string()),
  target_branch: v.nullish(v.string()),
  source: v.nullish(v.object({ path_with_namespace: v.optional(v.string()) })),
  last_commit: v.nullish(v.object({ id: v.string() })),
});
type Attributes = v.InferOutput<typeof Attributes>;

export const issueOf = (
  { iid, title, description, labels, author_id }: Attributes,
  user: Actor | null,
): Item => (
  { type: "issue", number: iid, title, body: description, labels, author: personOf(author_id, user) }
);

/** A payload gives the login only of its sender, who is `user`. */
export function personOf(id: number | null | undefined, user: Actor | null): Actor | null {
  if (!id) return null;
  return id === user?.id ? user : { id, login: `user ${id}` };
}

export function mergeRequestOf(attributes: Attributes, user: Actor | null): Item {
  const { source_branch: head, target_branch: base, source, last_commit } = attributes;
  const { source_project_id: from, target_project_id: into } = attributes;
  return {
    ...issueOf(attributes, user),
    type: "pull_request",
    draft: attributes.draft ?? attributes.work_in_progress ?? undefined,
    ownBranch: from && from === into ? head : null,
    head: head ? { ref: head, sha: last_commit?.id, repo: source?.path_with_namespace } : undefined,
    base: base ? { ref: base } : undefined,
  };
}

/** Marks an event that takes its identity from an act in the item's timeline. */
export const namedAfter = (clues: Clues): Pick<Event, "partial" | "clues"> => ({ partial: true, clues });
