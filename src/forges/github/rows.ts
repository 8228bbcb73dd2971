// The parts of GitHub's objects that postern reads, which are the same in webhooks and in the REST API.
import * as v from "valibot";
import type { Actor, Event, Item, ItemType } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import { readableRows } from "../odd-rows.ts";
import { Body, Id, Time } from "../payload.ts";

/** These Apps' accounts go by their App's name in reviews and in GraphQL, and by `Copilot` everywhere else. */
const COPILOTS = ["copilot-pull-request-reviewer[bot]", "copilot-swe-agent[bot]"];

const UserRow = v.object({
  id: Id,
  login: v.string(),
  type: v.nullish(v.string()),
  html_url: v.nullish(v.string()),
});

/** GitHub shows a deleted account as `null`, or as the shared user `ghost`. */
export function actorOf(user: v.InferOutput<typeof UserRow> | null): Actor | null {
  if (!user || user.login === "ghost") return null;
  const { id, login, type, html_url: page } = user;
  if (type !== "Bot") return { id, login };
  const app = login === "Copilot" ? appLogin(page?.split("/apps/")[1] ?? "") : login;
  return COPILOTS.includes(app) ? { id, login: "Copilot", alias: app, bot: true } : { id, login, bot: true };
}

export const User = v.pipe(v.nullish(UserRow, null), v.transform(actorOf));

export const Account = v.object({ id: Id, login: v.string() });
export type Account = v.InferOutput<typeof Account>;

/** GraphQL leaves out the suffix that an App's login has everywhere else. */
export const appLogin = (slug: string): string => slug.endsWith("[bot]") ? slug : `${slug}[bot]`;

export const Label = v.pipe(v.object({ name: v.string() }), v.transform((label) => label.name));
/** GitHub may give a label as its bare name. A row without a name is no label that a rule can name. */
const Labels = v.nullish(readableRows(v.union([Label, v.string()])), []);
const Association = v.optional(v.string());

export const Issue = v.object({
  number: Id,
  title: v.string(),
  body: Body,
  labels: Labels,
  user: User,
  draft: v.nullish(v.boolean()),
  created_at: v.optional(Time),
  updated_at: Time,
  closed_at: v.nullish(Time),
  pull_request: v.nullish(v.object({})),
});

export const Pull = v.object({
  ...Issue.entries,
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
  updated_at: v.optional(Time),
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

/** Who was assigned, or asked for a review. */
export const Invitation = v.object({
  assignee: User,
  requested_reviewer: User,
  requested_team: v.nullish(v.object({ slug: v.string() })),
});

export const IssueEvent = v.object({
  id: Id,
  node_id: v.optional(v.string()),
  event: v.string(),
  actor: User,
  created_at: Time,
  label: v.nullish(v.object({ name: v.nullish(v.string()) })),
  assigner: User,
  review_requester: User,
  ...Invitation.entries,
});
export type IssueEvent = v.InferOutput<typeof IssueEvent>;

/** Identities are the stand-ins of pi-dispatch's poller, so the two make the same job id while they overlap. */
export const ids = {
  event: (id: number): string => `poll-e${id}`,
  comment: (id: number): string => `poll-c${id}`,
  review: (id: number): string => `poll-rv${id}`,
  /** `what` is a head sha, or `opened`. */
  pull: (repoId: string, number: number, what: string): string => `poll-pr${repoId}-${number}-${what}`,
  /** Its opening. */
  issue: (repoId: string, number: number): string => `poll-i${repoId}-${number}-opened`,
};

/** Where GitHub's word is not postern's. */
const ACTIONS: Partial<Record<Kind, string>> = {
  pushed: "synchronize",
  ready: "ready_for_review",
  reviewRequested: "review_requested",
};

/** The kinds that an item's timeline lists, by their word there and in webhooks. */
export const STEP_KINDS = new Map<string, Kind>(
  (["labeled", "unlabeled", "closed", "reopened", "assigned", "reviewRequested", "ready"] as const)
    .map((kind) => [ACTIONS[kind] ?? kind, kind]),
);

export const isStepKind = (kind: Kind): boolean => STEP_KINDS.has(ACTIONS[kind] ?? kind);

/** A login, or a team as `org/team`. */
export function invitedIn(
  invitation: v.InferOutput<typeof Invitation>,
  repoName: string,
): string | undefined {
  const { assignee, requested_reviewer: reviewer, requested_team: team } = invitation;
  return team ? `${repoName.split("/")[0]}/${team.slug}` : (assignee ?? reviewer)?.login;
}

/** Who did it. In an assignment, `actor` is the assignee, who may have had no say. */
export function doerOf(row: IssueEvent): Actor | null {
  if (row.event === "assigned" || row.event === "unassigned") return row.assigner;
  return row.review_requester ?? row.actor;
}

/** The label that an event of this kind added or took back. */
export function labelParts(kind: Kind, label: string | null | undefined): Pick<Event, "added" | "removed"> {
  const labels = label ? [label] : [];
  if (kind === "labeled") return { added: labels };
  return kind === "unlabeled" ? { removed: labels } : {};
}

type StepEvent = Pick<Event, "kind" | "at" | "actor" | "added" | "removed" | "invited"> & {
  id: string;
  clues: { step?: string };
};

/** What a row of the timeline says of its event, or `undefined` if it is of no kind that postern knows. */
export function stepOf(row: IssueEvent, repoName: string): StepEvent | undefined {
  const kind = STEP_KINDS.get(row.event);
  return kind && {
    id: ids.event(row.id),
    kind,
    at: row.created_at,
    actor: doerOf(row),
    ...labelParts(kind, row.label?.name),
    invited: invitedIn(row, repoName),
    clues: { step: row.node_id },
  };
}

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
  const action = ACTIONS[kind] ?? kind;
  return { kind, trigger: { event: type === "issue" ? "issues" : "pull_request", action } };
}

export const issueItem = (
  { number, title, body, labels, user: author, pull_request }: v.InferOutput<typeof Issue>,
): Item => (
  { type: pull_request ? "pull_request" : "issue", number, title, body, labels, author }
);

export const pullItem = (pull: Pull): Item => ({
  ...issueItem(pull),
  type: "pull_request",
  draft: pull.draft ?? false,
  ownBranch: pull.head.repo && pull.head.repo.full_name === pull.base.repo?.full_name ? pull.head.ref : null,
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
