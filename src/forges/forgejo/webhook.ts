import * as v from "valibot";
import type { Actor, Event, Item } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import { type Clock, SECOND } from "../../system/clock.ts";
import type { Reader } from "../hub-signature.ts";
import { Body, Id, type Read, readPayload, Time } from "../payload.ts";

/** The webhook events that can start a job, and what each of their actions is. */
const KINDS = new Map<string, Kind>([
  // An issue that is opened with labels gets a `label_updated` too.
  ["issues.label_updated", "labeled"],
  ["issues.closed", "closed"],
  ["issue_comment.created", "comment"],
  ["pull_request.label_updated", "labeled"],
  ["pull_request.opened", "opened"],
  ["pull_request.synchronized", "pushed"],
  ["pull_request.reopened", "reopened"],
  ["pull_request.closed", "closed"],
]);

const GHOST = -1;
const ACTIONS = -2;

export const User = v.pipe(
  v.nullish(v.object({ id: Id, login: v.string() }), null),
  v.transform((user): Actor | null =>
    user && user.id !== GHOST ? { ...user, ...user.id === ACTIONS && { bot: true } } : null
  ),
);
export const Label = v.pipe(v.object({ name: v.string() }), v.transform((label) => label.name));
export const Labels = v.nullish(v.array(Label), []);

const Action = v.object({ action: v.nullish(v.string(), "") });
const Envelope = v.object({
  repository: v.object({ id: Id, full_name: v.string() }),
  sender: v.fallback(User, null),
});
const Issue = v.object({ number: Id, title: v.string(), body: Body, labels: Labels, updated_at: Time });
const OfIssue = v.object({ issue: Issue });
const OfComment = v.object({
  issue: Issue,
  is_pull: v.nullish(v.boolean()),
  comment: v.object({ id: Id, body: v.string(), created_at: Time }),
});
const OfPull = v.object({
  pull_request: v.object({
    ...Issue.entries,
    user: User,
    head: v.object({
      ref: v.string(),
      sha: v.string(),
      repo: v.nullish(v.object({ full_name: v.string() })),
    }),
    base: v.object({ ref: v.string() }),
  }),
});

export const webhookReader = (host: string, clock: Clock): Reader => (delivery, parse) => {
  const payload = parse();
  const read: Read = (schema) => readPayload(schema, payload, delivery);
  const { action } = read(Action);
  const name = [delivery.name, action.slice(0, 64)].filter(Boolean).join(".");
  const kind = KINDS.get(name);
  if (!kind) return { id: delivery.id, name, events: "unhandled-event" };

  const { repository, sender } = read(Envelope);
  const event: Event = {
    forge: "forgejo",
    door: "webhook",
    delivery: delivery.id,
    kind,
    trigger: { event: delivery.name, action },
    actor: sender,
    repo: { host, id: String(repository.id), name: repository.full_name },
    ...particulars(delivery.name, kind, repository.id, read, clock),
  };
  return { id: delivery.id, name, events: [event] };
};

type Particulars = Partial<Event> & Pick<Event, "item" | "at">;

function particulars(name: string, kind: Kind, repoId: number, read: Read, clock: Clock): Particulars {
  if (kind === "comment") {
    const { issue: { number, title, body }, is_pull, comment } = read(OfComment);
    const item: Item = { type: is_pull ? "pull_request" : "issue", number, title, body };
    return { id: `c${comment.id}`, at: comment.created_at, item, comment: { body: comment.body } };
  }
  const { item, at } = name === "issues" ? readIssue(read) : readPull(read);
  // The payload does not say which label changed, or how. After a replace, even its list of labels is wrong.
  if (kind === "labeled") return { partial: true, at, item: { ...item, labels: undefined } };

  const id = (what: string): string => `r${repoId}-${item.number}-${what}`;
  if (kind === "opened") return { id: id("opened"), covers: id(item.head!.sha!), at, item };
  // Nothing promises that a push moves `updated_at`, and an old one would be held as stale.
  if (kind === "pushed") return { id: id(item.head!.sha!), at: clock.now(), item };
  return { id: id(`${kind}-${at / SECOND}`), at, item };
}

function readIssue(read: Read): Particulars {
  const { updated_at: at, ...issue } = read(OfIssue).issue;
  return { at, item: { type: "issue", ...issue } };
}

function readPull(read: Read): Particulars {
  const { updated_at: at, user: author, ...pull } = read(OfPull).pull_request;
  return { at, item: { type: "pull_request", ...pull, author } };
}
