import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Kind } from "../../gate/kinds.ts";
import type { Topic } from "../../gate/rule.ts";
import type { Budget } from "../budget.ts";
import type { Reader } from "../hub-signature.ts";
import { Id, type Read, readPayload } from "../payload.ts";
import { type Envelope, itemEvents, readComment } from "./payloads.ts";
import { VERDICTS } from "./reviews.ts";
import { User } from "./rows.ts";

/** The webhook events that can start or withdraw a job, and what each of their actions is. */
const KINDS = new Map<string, Kind>([
  // An item that is opened with labels or assignees gets their deliveries too.
  ["issues.opened", "opened"],
  ["issues.label_updated", "labeled"],
  ["issues.label_cleared", "unlabeled"],
  ["issues.assigned", "assigned"],
  ["issues.closed", "closed"],
  ["issue_comment.created", "comment"],
  ["issue_comment.edited", "comment"],
  ["pull_request.opened", "opened"],
  ["pull_request.label_updated", "labeled"],
  ["pull_request.label_cleared", "unlabeled"],
  ["pull_request.synchronized", "pushed"],
  ["pull_request.edited", "ready"],
  ["pull_request.review_requested", "reviewRequested"],
  ["pull_request.reopened", "reopened"],
  ["pull_request.closed", "closed"],
  ...VERDICTS.map(({ event }): [string, Kind] => [`${event}.reviewed`, "review"]),
]);

/** The last part of a hook's name for each kind, such as `label` in `issue_label`. */
const HOOK_PARTS: Partial<Record<string, string>> = {
  labeled: "label",
  unlabeled: "label",
  comment: "comment",
  assigned: "assign",
  pushed: "sync",
  review: "review",
  reviewRequested: "review_request",
};

/** The events that a hook must send for these topics. */
export function hookEvents(topics: Set<Topic>): Set<string> {
  return new Set(
    topics.values().map((topic) => {
      const [type, kind] = topic.split(".");
      if (HOOK_PARTS[kind]) return `${type}_${HOOK_PARTS[kind]}`;
      return type === "issue" ? "issues" : type;
    }),
  );
}

const Action = v.object({ action: v.nullish(v.string(), "") });
const Origin = v.object({
  repository: v.object({ id: Id, full_name: v.string() }),
  sender: v.fallback(User, null),
});

const HOOK_EVENTS = new Set(KINDS.keys().map((name) => name.split(".")[0]));

export const webhookReader =
  (host: string, budget: Budget, rulebook: Rulebook): Reader => (delivery, parse) => {
    if (!HOOK_EVENTS.has(delivery.name)) return { ...delivery, events: "unhandled-event", isNoise: true };
    const payload = parse();
    const read: Read = (schema) => readPayload(schema, payload, delivery);
    const { action } = read(Action);
    const name = [delivery.name, action.slice(0, 64)].filter(Boolean).join(".");
    const kind = KINDS.get(name);
    if (!kind) return { id: delivery.id, name, events: "unhandled-event" };

    const { repository, sender } = read(Origin);
    const envelope: Envelope = {
      forge: "forgejo",
      door: "webhook",
      delivery: delivery.id,
      kind,
      trigger: { event: delivery.name, action },
      actor: sender,
      repo: { host, id: String(repository.id), name: repository.full_name },
    };
    if (kind === "comment") return { id: delivery.id, name, ...readComment(envelope, read, rulebook) };
    const events = itemEvents(envelope, read, budget, rulebook);
    return { id: delivery.id, name, events: events.length ? events : "unhandled-event" };
  };
