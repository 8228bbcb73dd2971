import * as v from "valibot";
import type { Event, Item, ItemType } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import type { Topic } from "../../gate/rule.ts";
import type { Delivery } from "../forge.ts";
import type { Reader } from "../hub-signature.ts";
import { Id, type Read, readPayload } from "../payload.ts";
import * as rows from "./rows.ts";

/** The webhook events that can start a job, and what each of their actions is. */
const KINDS = new Map<string, Map<string, Kind>>([
  ["issues", new Map([["labeled", "labeled"], ["closed", "closed"]])],
  ["issue_comment", new Map([["created", "comment"]])],
  ["pull_request_review", new Map([["submitted", "review"]])],
  [
    "pull_request",
    new Map([
      ["labeled", "labeled"],
      ["opened", "opened"],
      ["synchronize", "pushed"],
      ["reopened", "reopened"],
      ["closed", "closed"],
    ]),
  ],
]);

/** The webhook events that carry these topics. */
export const hookEvents = (topics: Set<Topic>): Set<string> =>
  new Set(
    topics.values().map((topic) => {
      const [type, kind] = topic.split(".") as [ItemType, Kind];
      return rows.wordsFor(kind, type).trigger.event;
    }),
  );

const decoder = new TextDecoder();
const LEADING_ACTION = /^\{"action":"(\w+)"/;
const Action = v.object({ action: v.optional(v.string(), "") });
const Envelope = v.object({
  repository: v.object({ id: Id, node_id: v.optional(v.string()), full_name: v.string() }),
  sender: v.fallback(rows.User, null),
  installation: v.nullish(v.object({ id: Id })),
  label: v.nullish(rows.Label),
});
const OfIssue = v.object({ issue: rows.Issue });
const OfPull = v.object({ pull_request: rows.Pull });
const OfComment = v.object({ issue: rows.Issue, comment: rows.Comment });
const OfReview = v.object({ pull_request: rows.Pull, review: rows.Review });

type Particulars = Partial<Event> & { item: Item; at: number };

export function webhookReader(host: string, topics: () => Set<Topic>, installed: string[]): Reader {
  const wanted = new WeakMap<Set<Topic>, Set<string>>();
  return (delivery, parse, body): Delivery => {
    const { id, name } = delivery;
    if (!wanted.getOrInsertComputed(topics(), hookEvents).has(name)) {
      return { id, name, events: "unhandled-event" };
    }
    let payload: unknown;
    const read: Read = (schema) => readPayload(schema, payload ??= parse(), delivery);
    // GitHub writes the action first, so most deliveries of a wanted type need no parsing either.
    const action = LEADING_ACTION.exec(decoder.decode(body?.subarray(0, 64)))?.[1] ?? read(Action).action;
    const answer = (events: Delivery["events"]): Delivery => ({
      id,
      name: `${name}.${action.slice(0, 64)}`,
      events,
    });
    const kind = KINDS.get(name)!.get(action);
    if (!kind) return answer("unhandled-event");
    const { repository, sender, installation, label } = read(Envelope);
    const connection = installation?.id.toString();
    if (installed.length && connection && !installed.includes(connection)) {
      return answer("other-installation");
    }

    const repo = { host, id: String(repository.id), name: repository.full_name };
    const rest = particulars(name, kind, repo.id, read);
    return answer([{
      forge: "github",
      connection: installed.length > 1 ? connection : undefined,
      door: "webhook",
      delivery: id,
      ...rows.wordsFor(kind, rest.item.type),
      actor: sender,
      repo,
      added: kind === "labeled" ? label ? [label] : [] : undefined,
      clues: rest.partial && { repo: repository.node_id },
      ...rest,
    }]);
  };
}

function particulars(name: string, kind: Kind, repoId: string, read: Read): Particulars {
  if (kind === "comment") {
    const { issue, comment } = read(OfComment);
    const id = rows.ids.comment(comment.id);
    return {
      id,
      at: comment.created_at,
      item: rows.issueItem(issue),
      comment: rows.commentPart(comment),
      anchor: { comment: comment.id },
    };
  }
  if (kind === "review") {
    const { pull_request: pull, review } = read(OfReview);
    const at = review.submitted_at ?? pull.updated_at;
    return {
      id: rows.ids.review(review.id),
      at,
      item: rows.pullItem(pull),
      review: rows.reviewPart(review),
      anchor: { review: review.node_id },
    };
  }
  // A label, a close and a reopen come without an id or a time: the item's timeline has to name them.
  if (name === "issues") {
    const { issue } = read(OfIssue);
    return { partial: true, at: issue.updated_at, item: rows.issueItem(issue) };
  }
  const { pull_request: pull } = read(OfPull);
  const item = rows.pullItem(pull);
  const push = rows.ids.pull(repoId, pull.number, pull.head.sha);
  if (kind === "opened") {
    return { id: rows.ids.pull(repoId, pull.number, "opened"), covers: push, at: pull.created_at, item };
  }
  // Nothing promises that a push moves `updated_at`.
  if (kind === "pushed") {
    return { id: push, at: Math.max(pull.updated_at, pull.head.repo?.pushed_at ?? 0), item };
  }
  return { partial: true, at: pull.updated_at, item };
}
