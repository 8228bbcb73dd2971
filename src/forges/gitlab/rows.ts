// GitLab's objects as its API gives them, and where they are.
import * as v from "valibot";
import type { Actor, ItemType, LineComment } from "../../gate/event.ts";
import { MINUTE } from "../../system/clock.ts";
import { readableRows } from "../odd-rows.ts";
import { Body, Id, Time } from "../payload.ts";

/** A label or a note does not move an item's `updated_at` if that is less than this old. */
export const THROTTLE = MINUTE;

export const COLLECTIONS: Record<ItemType, string> = { issue: "issues", pull_request: "merge_requests" };

export const itemPath = (project: string, { type, number }: { type: ItemType; number: number }): string =>
  `/projects/${project}/${COLLECTIONS[type]}/${number}`;

export const User = v.pipe(
  v.object({ id: Id, username: v.string() }),
  v.transform(({ id, username }): Actor => ({ id, login: username })),
);
const MaybeUser = v.nullish(User, null);

export const Project = v.object({ id: Id, path_with_namespace: v.string() });

export const ItemRow = v.object({
  iid: Id,
  title: v.string(),
  description: Body,
  state: v.string(),
  labels: readableRows(v.string()),
  author: MaybeUser,
  created_at: Time,
  updated_at: Time,
  closed_at: v.nullish(Time),
  // Of a merge request.
  prepared_at: v.nullish(Time),
  reviewers: v.nullish(readableRows(User), []),
  merged_at: v.nullish(Time),
  draft: v.optional(v.boolean()),
  sha: v.nullish(v.string()),
  source_branch: v.optional(v.string()),
  source_project_id: v.nullish(Id),
  target_branch: v.optional(v.string()),
});
export type ItemRow = v.InferOutput<typeof ItemRow>;

/** A merge request is `locked` while it is being merged. */
export function stateOf({ state }: { state: string }): "open" | "closed" | "merged" {
  if (state === "opened") return "open";
  return state === "closed" ? "closed" : "merged";
}

/** Where in the diff a note is. A note on an image or on a whole file has no line. */
export const DiffPosition = v.nullish(v.pipe(
  v.object({ new_path: v.nullish(v.string()), new_line: v.nullish(Id), old_line: v.nullish(Id) }),
  v.transform(({ new_path: path, new_line, old_line }): Pick<LineComment, "path" | "line"> | undefined =>
    path ? { path, line: new_line ?? old_line ?? null } : undefined
  ),
));

export const Note = v.object({
  id: Id,
  /** Absent unless it is part of a thread. */
  type: v.nullish(v.string()),
  body: v.string(),
  author: MaybeUser,
  created_at: Time,
  updated_at: Time,
  system: v.boolean(),
  imported: v.nullish(v.boolean()),
  position: DiffPosition,
});
export type Note = v.InferOutput<typeof Note>;

const ResourceEvent = { id: Id, user: MaybeUser, created_at: Time };

/** `label` is absent once the label is deleted. */
export const LabelEvent = v.object({
  ...ResourceEvent,
  label: v.nullish(v.object({ name: v.string() })),
  action: v.string(),
});
export type LabelEvent = v.InferOutput<typeof LabelEvent>;

export const StateEvent = v.object({ ...ResourceEvent, state: v.string() });
export type StateEvent = v.InferOutput<typeof StateEvent>;

/** A merge request gets a version whenever its diff is worked out afresh. */
export const Version = v.object({ id: Id, head_commit_sha: v.nullish(v.string()), created_at: Time });
export type Version = v.InferOutput<typeof Version>;
