// The parts of GitHub's objects that postern reads, which are the same in webhooks and in the REST API.
import * as v from "valibot";
import type { Actor, Event, Item, ItemType } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import { Body, Id, Time } from "../payload.ts";

/** GitHub shows a deleted account as `null`, or as the shared user `ghost`. */
export const User = v.pipe(
  v.nullish(v.object({ id: Id, login: v.string(), type: v.nullish(v.string()) }), null),
  v.transform((user): Actor | null =>
    user && user.login !== "ghost"
      ? { id: user.id, login: user.login, ...user.type === "Bot" && { bot: true } }
      : null
  ),
);

export const Label = v.pipe(v.object({ name: v.string() }), v.transform((label) => label.name));
const Association = v.optional(v.string());

export const Issue = v.object({
  number: Id,
  title: v.string(),
  body: Body,
  labels: v.nullish(v.array(Label), []),
  updated_at: Time,
  pull_request: v.nullish(v.object({})),
});

export const Pull = v.object({
  ...Issue.entries,
  user: User,
  created_at: Time,
  head: v.object({
    ref: v.string(),
    sha: v.string(),
    repo: v.nullish(v.object({ id: Id, full_name: v.string(), pushed_at: v.fallback(Time, 0) })),
  }),
  base: v.object({ ref: v.string(), repo: v.nullish(v.object({ full_name: v.string() })) }),
});
export type Pull = v.InferOutput<typeof Pull>;

export const Comment = v.object({
  id: Id,
  node_id: v.optional(v.string()),
  body: v.nullish(v.string(), ""),
  user: User,
  author_association: Association,
  created_at: Time,
});

export const Review = v.object({
  id: Id,
  node_id: v.optional(v.string()),
  body: Body,
  // Lower case in webhooks, upper case in the API.
  state: v.pipe(v.string(), v.toLowerCase()),
  user: User,
  author_association: Association,
  submitted_at: v.nullish(Time),
});

export const IssueEvent = v.object({
  id: Id,
  node_id: v.optional(v.string()),
  event: v.string(),
  actor: User,
  created_at: Time,
  label: v.nullish(v.object({ name: v.nullish(v.string()) })),
});

/** Identities are the stand-ins of pi-dispatch's poller, so the two make the same job id while they overlap. */
export const ids = {
  event: (id: number): string => `poll-e${id}`,
  comment: (id: number): string => `poll-c${id}`,
  review: (id: number): string => `poll-rv${id}`,
  /** `what` is a head sha, or `opened`. */
  pull: (repoId: string, number: number, what: string): string => `poll-pr${repoId}-${number}-${what}`,
};

/** GitHub's words for an event, as a webhook has them. */
export function wordsFor(kind: Kind, type: ItemType): Pick<Event, "kind" | "trigger"> {
  if (kind === "comment") {
    return { kind, trigger: { event: "issue_comment", action: "created" } };
  }
  if (kind === "review") {
    return {
      kind,
      trigger: { event: "pull_request_review", action: "submitted" },
    };
  }
  const action = kind === "pushed" ? "synchronize" : kind;
  return { kind, trigger: { event: type === "issue" ? "issues" : "pull_request", action } };
}

export const issueItem = (
  { number, title, body, labels, pull_request }: v.InferOutput<typeof Issue>,
): Item => (
  { type: pull_request ? "pull_request" : "issue", number, title, body, labels }
);

export const pullItem = (pull: Pull): Item => ({
  ...issueItem(pull),
  type: "pull_request",
  author: pull.user,
  head: { ref: pull.head.ref, sha: pull.head.sha, repo: pull.head.repo?.full_name },
  base: { ref: pull.base.ref },
});

export const commentPart = (
  { body, author_association }: v.InferOutput<typeof Comment>,
): Event["comment"] => (
  { body, author_association }
);

export const reviewPart = (
  { id, body, state, author_association }: v.InferOutput<typeof Review>,
): Event["review"] => (
  { id, body, state, author_association }
);
