// The events in each kind of delivery.
import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Event } from "../../gate/event.ts";
import { SECOND, wholeSecond } from "../../system/clock.ts";
import { hasName } from "../../system/text.ts";
import type { Budget } from "../budget.ts";
import { addsPhrase, objectionToEdit, phrasesOf } from "../edits.ts";
import type { Delivery } from "../forge.ts";
import { Body, type Read } from "../payload.ts";
import { type Clues, fingerprintOf } from "./clues.ts";
import { VERDICTS } from "./reviews.ts";
import { Account, Comment, ids, isDraftTitle, Issue, itemOf, Pull, User } from "./rows.ts";

const OfIssue = v.object({ issue: Issue });
const OfPull = v.object({ pull_request: Pull });
const OfComment = v.object({
  issue: Issue,
  is_pull: v.nullish(v.boolean()),
  pull_request: v.nullish(Pull),
  comment: Comment,
});
const OfAssignment = v.object({ issue: v.object({ assignees: v.nullish(v.array(Account), []) }) });
const OfReview = v.object({ review: v.object({ content: Body }) });
const OfReviewRequest = v.object({ requested_reviewer: User });
const Former = v.nullish(v.object({ from: v.string() }));
const OfEdit = v.object({ changes: v.nullish(v.object({ title: Former, body: Former })) });

/** What every delivery says in the same way. */
export type Envelope = Omit<Event, "item" | "at">;
type Content = Pick<Delivery, "events" | "about">;

export function readComment(envelope: Envelope, read: Read, { policy }: Rulebook): Content {
  const { issue, is_pull, pull_request, comment } = read(OfComment);
  const { id, user, body, created_at, updated_at } = comment;
  const { actor, repo, trigger } = envelope;
  const item = { ...itemOf(pull_request ?? issue, repo), type: is_pull ? "pull_request" : "issue" } as const;
  if (trigger.action === "edited") {
    const about = {
      repo: repo.name,
      repoId: repo.id,
      type: item.type,
      number: item.number,
      actor: actor?.login,
    };
    const before = read(OfEdit).changes?.body?.from ?? "";
    if (!addsPhrase(before, body, phrasesOf(policy, "forgejo"))) return { events: "unhandled-event" };
    const objection = objectionToEdit({ at: created_at, by: user }, { at: updated_at, by: actor });
    if (objection) return { events: objection, about };
  }
  const at = Math.max(created_at, updated_at);
  const event: Event = { ...envelope, id: ids.comment(id), at, item, comment: { body }, anchor: id };
  if (!is_pull || pull_request) return { events: [event] };
  // Older servers leave out the pull request, so its head is read later.
  const clues: Clues = { entry: id, text: fingerprintOf(issue) };
  return { events: [{ ...event, partial: true, clues }] };
}

export function itemEvents(envelope: Envelope, read: Read, budget: Budget, rulebook: Rulebook): Event[] {
  const { kind, trigger, repo } = envelope;
  const row = trigger.event === "issues" ? read(OfIssue).issue : read(OfPull).pull_request;
  const item = itemOf(row, repo);
  // An issue that is opened with an assignee says that it was updated in 1970.
  const at = Math.max(row.updated_at, row.created_at ?? 0);
  const event: Event = { ...envelope, item, at };
  const unnamed: Event = { ...event, partial: true };
  const idOf = (what: string): string => ids.onItem(repo.id, item.number, what);
  const headId = item.head?.sha && idOf(item.head.sha);

  switch (kind) {
    case "opened":
      return [{ ...event, id: idOf("opened"), covers: headId, at: row.created_at ?? at }];
    case "pushed":
      // Not every server has moved `updated_at` by now, and an old one would be held as stale.
      return [{ ...unnamed, id: headId, at: Math.max(at, wholeSecond(budget.now())), undated: true }];
    case "labeled":
    case "unlabeled":
      return labelEvents({ ...unnamed, item: { ...item, labels: undefined } }, rulebook);
    case "assigned":
      return [{ ...unnamed, invited: likelyAssignee(read, rulebook) }];
    case "reviewRequested":
      return [{
        ...unnamed,
        clues: { reviewer: read(OfReviewRequest).requested_reviewer?.id } satisfies Clues,
      }];
    case "ready": {
      const before = read(OfEdit).changes?.title?.from ?? "";
      return isDraftTitle(before) && !isDraftTitle(item.title) ? [unnamed] : [];
    }
    case "review": {
      const { state = "" } = VERDICTS.find(({ event }) => event === trigger.event) ?? {};
      return [{ ...unnamed, review: { id: 0, state, body: read(OfReview).review.content || null } }];
    }
    default:
      // A store of format 1 knows a close or a reopening by this id, so its replay is still a duplicate.
      return [{ ...unnamed, id: idOf(`${kind}-${at / SECOND}`) }];
  }
}

/** A `label_updated` does not say which labels changed, or how. */
function labelEvents(event: Event, rulebook: Rulebook): Event[] {
  const mayWithdraw = event.kind === "labeled" &&
    rulebook.webhookTopics("forgejo").has(`${event.item.type}.unlabeled`);
  return mayWithdraw ? [event, { ...event, kind: "unlabeled", presumed: true }] : [event];
}

/** The delivery lists all assignees, newest last, and does not say which are new. */
function likelyAssignee(read: Read, { policy }: Rulebook): string | undefined {
  const logins = read(OfAssignment).issue.assignees.map(({ login }) => login);
  const wanted = policy.rules.flatMap(({ on }) => on.assignees ?? []);
  return logins.findLast((login) => hasName(wanted, login)) ?? logins.at(-1);
}
