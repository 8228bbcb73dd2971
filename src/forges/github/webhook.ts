import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { ItemType } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import type { Topic } from "../../gate/rule.ts";
import { phrasesOf } from "../edits.ts";
import type { Delivery } from "../forge.ts";
import type { Reader } from "../hub-signature.ts";
import { Id, type Read, readPayload } from "../payload.ts";
import { particularsOf } from "./payloads.ts";
import { User, wordsFor } from "./rows.ts";

const kinds = (byAction: Record<string, Kind>): Map<string, Kind> => new Map(Object.entries(byAction));

/** The webhook events that can start or withdraw a job, and what each of their actions is. */
const KINDS = new Map([
  [
    "issues",
    kinds({
      opened: "opened",
      labeled: "labeled",
      unlabeled: "unlabeled",
      assigned: "assigned",
      closed: "closed",
    }),
  ],
  ["issue_comment", kinds({ created: "comment", edited: "comment" })],
  ["pull_request_review", kinds({ submitted: "review" })],
  ["pull_request_review_comment", kinds({ created: "review" })],
  [
    "pull_request",
    kinds({
      opened: "opened",
      labeled: "labeled",
      unlabeled: "unlabeled",
      synchronize: "pushed",
      ready_for_review: "ready",
      review_requested: "reviewRequested",
      reopened: "reopened",
      closed: "closed",
    }),
  ],
]);

/** Everyday acts that are seldom meant as requests, so they are not even parsed unless a rule listens for them. */
const SELDOM_WANTED: Record<string, Partial<Record<Kind, Topic>> | undefined> = {
  issues: { opened: "issue.opened", unlabeled: "issue.unlabeled", assigned: "issue.assigned" },
  pull_request: {
    unlabeled: "pull_request.unlabeled",
    pushed: "pull_request.pushed",
    reopened: "pull_request.reopened",
    ready: "pull_request.ready",
    reviewRequested: "pull_request.reviewRequested",
  },
};

/** The webhook events that carry these topics. */
export function hookEvents(topics: Set<Topic>): Set<string> {
  const events = new Set<string>();
  for (const topic of topics) {
    const [type, kind] = topic.split(".") as [ItemType, Kind];
    events.add(wordsFor(kind, type).trigger.event);
    // Any one of a review's webhooks is enough to find all of it.
    if (kind === "review") events.add("pull_request_review_comment");
  }
  return events;
}

const decoder = new TextDecoder();
const LEADING_ACTION = /^\{"action":"(\w+)"/;
const Action = v.object({ action: v.optional(v.string(), "") });
const Envelope = v.object({
  repository: v.object({ id: Id, node_id: v.optional(v.string()), full_name: v.string() }),
  sender: v.fallback(User, null),
  installation: v.nullish(v.object({ id: Id })),
});

/** `installed` are the ids of the App's installations that count. A personal token has none. */
export function webhookReader(host: string, rulebook: Rulebook, installed: string[]): Reader {
  const wanted = new WeakMap<Set<Topic>, Set<string>>();
  return (delivery, parse, body): Delivery => {
    const { id, name: hookEvent } = delivery;
    const topics = rulebook.webhookTopics("github");
    if (!wanted.getOrInsertComputed(topics, hookEvents).has(hookEvent)) {
      return { id, name: hookEvent, events: "unhandled-event", isNoise: !KINDS.has(hookEvent) };
    }
    let payload: unknown;
    const read: Read = (schema) => readPayload(schema, payload ??= parse(), delivery);
    // GitHub writes the action first, so most deliveries of a wanted type need no parsing either.
    const action = LEADING_ACTION.exec(decoder.decode(body?.subarray(0, 64)))?.[1] ?? read(Action).action;
    const name = `${hookEvent}.${action.slice(0, 64)}`;
    const kind = KINDS.get(hookEvent)?.get(action);
    const topic = kind && SELDOM_WANTED[hookEvent]?.[kind];
    if (!kind || (topic && !topics.has(topic))) return { id, name, events: "unhandled-event" };

    const { repository, sender, installation } = read(Envelope);
    const repo = { host, id: String(repository.id), name: repository.full_name };
    const phrases = (): string[] => phrasesOf(rulebook.policy, "github");
    const { refusal, clues, ...found } = particularsOf({
      hookEvent,
      action,
      kind,
      repo,
      sender,
      read,
      phrases,
    });
    const connection = installation?.id.toString();
    const isUnlisted = installed.length > 0 && connection !== undefined && !installed.includes(connection);
    const reason = isUnlisted ? "other-installation" : refusal;
    if (reason) {
      const { type, number } = found.item;
      const about = { repo: repo.name, repoId: repo.id, type, number, actor: sender?.login, connection };
      return { id, name, events: reason, about };
    }
    return {
      id,
      name,
      events: [{
        forge: "github",
        connection: installed.length > 1 ? connection : undefined,
        door: "webhook",
        delivery: id,
        ...wordsFor(kind, found.item.type),
        actor: sender,
        repo,
        clues: found.partial && { repo: repository.node_id, ...clues },
        ...found,
      }],
    };
  };
}
