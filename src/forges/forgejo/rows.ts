// The shapes that Forgejo's API and its webhooks share.
import * as v from "valibot";
import type { Actor, Event, Item, ItemType, Repo } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import { readableRows } from "../odd-rows.ts";
import { Body, Id, Time } from "../payload.ts";

const GHOST = -1;
const ACTIONS = -2;
/** A server can be given other prefixes, and does not tell which. */
const DRAFT_TITLE = /^(WIP:|\[WIP\])/i;

export const isDraftTitle = (title: string): boolean => DRAFT_TITLE.test(title);

export const Account = v.object({ id: Id, login: v.string() });
export const User = v.pipe(
  v.nullish(Account, null),
  v.transform((user): Actor | null => {
    if (!user || user.id === GHOST) return null;
    return user.id === ACTIONS ? { ...user, bot: true } : user;
  }),
);
export const Label = v.pipe(v.object({ name: v.string() }), v.transform((label) => label.name));
/** A row without a name is no label that a rule can name. */
export const Labels = v.nullish(readableRows(Label), []);

export const Repository = v.object({ id: Id, full_name: v.string(), created_at: Time });

export const Issue = v.object({
  number: Id,
  title: v.string(),
  body: Body,
  user: User,
  labels: Labels,
  state: v.optional(v.string(), "open"),
  created_at: v.optional(Time),
  updated_at: Time,
});
export type Issue = v.InferOutput<typeof Issue>;

export const Pull = v.object({
  ...Issue.entries,
  draft: v.nullish(v.boolean()),
  head: v.object({
    ref: v.string(),
    sha: v.string(),
    repo: v.nullish(v.object({ full_name: v.string() })),
  }),
  base: v.object({ ref: v.string() }),
});
export type Pull = v.InferOutput<typeof Pull>;

export const Comment = v.object({
  id: Id,
  user: User,
  body: v.nullish(v.string(), ""),
  created_at: Time,
  updated_at: v.optional(Time, "1970"),
});
export type Comment = v.InferOutput<typeof Comment>;

export const isPull = (row: Issue | Pull): row is Pull => "head" in row;

/** Whether people without write access can push to it. Anybody can to a pull request that has no branch. */
export function hasForeignHead(row: Issue | Pull, { name }: Pick<Repo, "name">): boolean {
  return isPull(row) && (row.head.repo?.full_name !== name || row.head.ref.startsWith("refs/pull/"));
}

export function itemOf(row: Issue | Pull, repo: Repo): Item {
  const { number, title, body, labels, user: author } = row;
  const common = { number, title, body, labels, author };
  if (!isPull(row)) return { type: "issue", ...common };
  const { head, base, draft } = row;
  const ownBranch = hasForeignHead(row, repo) ? null : head.ref;
  return { type: "pull_request", ...common, ownBranch, head, base, draft: draft ?? isDraftTitle(title) };
}

/** An event's identity, the same through either door. */
export const ids = {
  comment: (id: number): string => `c${id}`,
  review: (id: number): string => `rv${id}`,
  entry: (id: number): string => `e${id}`,
  /** One entry can end a change that both added and removed labels. */
  removal: (id: number): string => `u${id}`,
  /** `what` is `opened`, or a head commit. */
  onItem: (repo: string, number: number, what: string): string => `r${repo}-${number}-${what}`,
};

/** The `action` of each kind's webhook. */
const ACTION_WORDS: Partial<Record<Kind, string>> = {
  labeled: "label_updated",
  unlabeled: "label_updated",
  pushed: "synchronized",
  ready: "edited",
  reviewRequested: "review_requested",
};

/** A job says what its webhook would have, whichever door it came through. */
export function triggerOf(kind: Kind, type: ItemType): Event["trigger"] {
  if (kind === "comment") return { event: "issue_comment", action: "created" };
  return { event: type === "issue" ? "issues" : "pull_request", action: ACTION_WORDS[kind] ?? kind };
}
