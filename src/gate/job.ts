import { type ConfirmedEvent, type Event, fullName } from "./event.ts";
import type { Match } from "./match.ts";
import { jobFields, joined } from "./run.ts";

/** A job as pi-dispatch workers expect it. `data.kind` is also its name in the queue. */
export interface Job {
  id: string;
  data: { kind: string; [field: string]: unknown };
}

/** The job for an event, or one for each of the rule's replicas. */
export function jobsFor(event: ConfirmedEvent, match: Match): Job[] {
  const { rule, named } = match;
  const run = named ? joined(rule.run, named.run) : rule.run;
  const { type, number, title, body, head, base, draft } = event.item;
  const { review } = event;
  const data = {
    kind: run.kind,
    repo: fullName(event.repo),
    ...event.extra,
    target: { type, number, title, body, head, base, draft },
    ...jobFields(run),
    trigger: {
      ...event.trigger,
      deliveryId: event.delivery,
      sender: { id: event.actor.id },
      matched: matched(event, match),
      comment: event.comment,
      review: review && { ...review, comments: review.comments?.length ? review.comments : undefined },
    },
  };
  // Workers name containers after the id.
  const id = rule.dialect.jobPrefix + event.id.replace(/[^\w.-]/g, "_");
  const { replicas } = run;
  if (!replicas) return [{ id, data }];
  return Array.from({ length: replicas }, (_, i) => ({
    id: `${id}-r${i + 1}`,
    data: { ...data, replica: i + 1, replicas },
  }));
}

function matched({ kind, item }: Event, { rule: { index, on, dialect }, label }: Match): object {
  if (kind === "requested") return { index, type: label ? "label" : "request", label };
  if (on.type === "comment") return { index, type: "comment", phrase: on.phrase };
  if (label && (on.type === "label" || dialect.pullLabels === "added")) {
    return { index, type: "label", label };
  }
  const action = on.action?.find((word) => dialect.actions[item.type][word].includes(kind));
  const number = on.type === "issue" ? item.number : undefined;
  return { index, type: on.type, action, number, once: on.once || undefined };
}
