import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Event } from "../../gate/event.ts";
import { match } from "../../gate/match.ts";
import type { Topic } from "../../gate/rule.ts";
import type { Budget } from "../budget.ts";
import type { Reader } from "../hub-signature.ts";
import { Id, type Read, readPayload } from "../payload.ts";
import { Project, User } from "./rows.ts";
import { eventId } from "./timeline/events.ts";
import { ofIssue, ofMergeRequest } from "./webhook/changes.ts";
import { ofNote } from "./webhook/notes.ts";
import { type Incoming, type Particulars, Word } from "./webhook/payload.ts";

const Outline = v.object({
  object_kind: Word,
  object_attributes: v.nullish(v.object({ action: Word }), {}),
  project: v.nullish(v.object({})),
});
const Envelope = v.object({ project: Project, user: v.fallback(v.nullable(User), null) });

const Numbered = v.fallback(v.optional(v.object({ iid: Id })), undefined);
const Subject = v.object({ object_attributes: Numbered, issue: Numbered, merge_request: Numbered });

const READERS = new Map([["issue", ofIssue], ["merge_request", ofMergeRequest], ["note", ofNote]]);

/** The triggers that a webhook needs. Confidential issues and internal notes have their own. */
export function hookEvents(topics: Set<Topic>): Set<string> {
  return new Set([...topics].flatMap((topic) => {
    if (topic.endsWith(".comment")) return ["note_events", "confidential_note_events"];
    if (topic.startsWith("issue.")) return ["issues_events", "confidential_issues_events"];
    return topic.endsWith(".review") ? ["merge_requests_events", "note_events"] : ["merge_requests_events"];
  }));
}

export const webhookReader =
  (host: string, rulebook: Rulebook, budget: Budget): Reader => (delivery, parse) => {
    const payload = parse();
    const read: Read = (schema) => readPayload(schema, payload, delivery);
    const { object_kind: kind, object_attributes: { action }, project: inProject } = read(Outline);
    const named = { id: delivery.id, name: [kind, action].filter(Boolean).join(".").slice(0, 64) };
    // Tasks, incidents and the like are issues to the API.
    const event = kind === "work_item" ? "issue" : kind;
    const reader = READERS.get(event);
    // A group's webhook also reports on its epics, which have no project.
    if (!inProject || !reader) return { ...named, events: "unhandled-event", isNoise: !reader };

    const { project, user } = read(Envelope);
    const toEvent = ({ id, covers, ...particulars }: Particulars): Event => ({
      forge: "gitlab",
      door: "webhook",
      delivery: delivery.id,
      id: eventId(project.id, id),
      covers: covers && [covers].flat().map((other) => eventId(project.id, other)),
      // An edited comment is the request that it would have been when it was written.
      trigger: { event, action: event === "note" ? "create" : action },
      actor: user,
      repo: { host, id: String(project.id), name: project.path_with_namespace },
      extra: { projectId: project.id },
      ...particulars,
    });
    const incoming: Incoming = {
      read,
      action,
      user,
      now: budget.now(),
      isWanted: ({ item, kind }) => rulebook.webhookTopics("gitlab").has(`${item.type}.${kind}`),
      matches: (particulars) => typeof match(toEvent(particulars), rulebook.policy) === "object",
    };
    const found = reader(incoming);
    if (typeof found !== "string") return { ...named, events: found.map(toEvent) };

    const { merge_request: pull, issue, object_attributes: own } = read(Subject);
    const type = pull || event === "merge_request" ? "pull_request" : "issue";
    const number = (pull ?? issue ?? own)?.iid;
    const about = { repo: project.path_with_namespace, repoId: String(project.id), actor: user?.login };
    return { ...named, events: found, about: number ? { ...about, type, number } : about };
  };
