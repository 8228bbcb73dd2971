import * as v from "valibot";
import type { Actor, Event, Item, ItemType } from "../../gate/event.ts";
import type { Kind } from "../../gate/kinds.ts";
import type { Refusal } from "../../gate/reasons.ts";
import type { Clock } from "../../system/clock.ts";
import { digest, hasName } from "../../system/text.ts";
import type { Reader } from "../hub-signature.ts";
import { Body, Id, type Read, readPayload, Time } from "../payload.ts";

const Labels = v.nullish(v.array(v.pipe(v.object({ title: v.string() }), v.transform((l) => l.title))), []);
const Word = v.nullish(v.string(), "");
const Text = { iid: Id, title: v.string(), description: Body };

const Outline = v.object({
  object_kind: Word,
  object_attributes: v.nullish(v.object({ action: Word, noteable_type: Word }), {}),
  project: v.nullish(v.object({})),
});
const Envelope = v.object({
  project: v.object({ id: Id, path_with_namespace: v.string() }),
  user: v.fallback(
    v.nullable(v.pipe(
      v.object({ id: Id, username: v.string() }),
      v.transform(({ id, username }): Actor => ({ id, login: username })),
    )),
    null,
  ),
});
const Change = v.object({
  object_attributes: v.object({
    ...Text,
    labels: Labels,
    author_id: v.nullish(Id),
    updated_at: Time,
    /** Only there when the update is a push. */
    oldrev: v.nullish(v.string()),
    last_commit: v.nullish(v.object({ id: v.string() })),
  }),
  changes: v.nullish(
    v.looseObject({ labels: v.nullish(v.object({ previous: Labels, current: Labels })) }),
    {},
  ),
});
const Note = v.object({
  object_attributes: v.object({ id: Id, note: v.string(), created_at: Time, system: v.nullish(v.boolean()) }),
});

const MERGE_REQUEST_KINDS = new Map<string, Kind>([
  ["open", "opened"],
  ["update", "updated"],
  ["reopen", "reopened"],
  ["approved", "review"],
  ["close", "closed"],
]);

/** An event's own part. Its `id` and `covers` need only be unique in the project. */
type Particulars = Pick<Event, "kind" | "at" | "item" | "added" | "comment" | "covers"> & { id: string };

export const webhookReader = (host: string, clock: Clock): Reader => (delivery, parse) => {
  const payload = parse();
  const read: Read = (schema) => readPayload(schema, payload, delivery);
  const { object_kind: event, object_attributes: { action, noteable_type }, project: inProject } = read(
    Outline,
  );
  const named = { id: delivery.id, name: [event, action].filter(Boolean).join(".").slice(0, 64) };
  // A group's webhook also reports on its epics, which have no project.
  if (!inProject || !["issue", "merge_request", "note"].includes(event)) {
    return { ...named, events: "unhandled-event" };
  }

  const { project, user } = read(Envelope);
  const found = event === "note"
    ? ofNote(read, action, noteable_type)
    : event === "issue"
    ? ofIssue(read, action, user)
    : ofMergeRequest(read, action, user, clock.now());
  if (typeof found === "string") return { ...named, events: found };
  const events = found.map(({ id, covers, ...particulars }): Event => ({
    forge: "gitlab",
    door: "webhook",
    delivery: delivery.id,
    id: `p${project.id}-${id}`,
    covers: covers && `p${project.id}-${covers}`,
    trigger: { event, action },
    actor: user,
    repo: { host, id: String(project.id), name: project.path_with_namespace },
    extra: { projectId: project.id },
    ...particulars,
  }));
  return { ...named, events };
};

const itemOf = (type: ItemType, text: { iid: number; title: string; description: string | null }): Item => (
  { type, number: text.iid, title: text.title, body: text.description }
);

function ofNote(read: Read, action: string, on: string): Particulars[] | Refusal {
  // Commits and snippets take comments too, and have no number that a job could name.
  if (action !== "create" || (on !== "Issue" && on !== "MergeRequest")) return "unhandled-event";
  const { id, note, created_at: at, system } = read(Note).object_attributes;
  if (system) return "unhandled-event";
  const item = on === "Issue"
    ? itemOf("issue", read(v.object({ issue: v.object(Text) })).issue)
    : itemOf("pull_request", read(v.object({ merge_request: v.object(Text) })).merge_request);
  return [{ kind: "comment", id: `c${id}`, at, item, comment: { body: note } }];
}

/** GitLab gives a change no id, so `print` is made of who changed what, and when. */
function readChange(read: Read, action: string, user: Actor | null): {
  state: v.InferOutput<typeof Change>["object_attributes"];
  added: string[];
  print: string;
} {
  const { object_attributes: state, changes } = read(Change);
  const { previous = [], current = [] } = changes.labels ?? {};
  const added = action === "open" ? state.labels : current.filter((label) => !hasName(previous, label));
  const what = [action, Object.keys(changes).sort(), added.toSorted(), state.last_commit?.id];
  return { state, added, print: digest(JSON.stringify([user?.id, state.updated_at, what])) };
}

function ofIssue(read: Read, action: string, user: Actor | null): Particulars[] | Refusal {
  const { state, added, print } = readChange(read, action, user);
  const about = { at: state.updated_at, item: { ...itemOf("issue", state), labels: state.labels } };
  const events: Particulars[] = [];
  if (added.length) events.push({ ...about, kind: "labeled", id: `i${state.iid}-labeled-${print}`, added });
  if (action === "close") events.push({ ...about, kind: "closed", id: `i${state.iid}-closed-${print}` });
  return events.length ? events : "no-label-change";
}

function ofMergeRequest(
  read: Read,
  action: string,
  user: Actor | null,
  now: number,
): Particulars[] | Refusal {
  const kind = MERGE_REQUEST_KINDS.get(action);
  if (!kind) return "unhandled-event";
  const { state, added, print } = readChange(read, action, user);
  const { iid, author_id: id, labels, last_commit: head } = state;
  const author = !id ? null : id === user?.id ? user : { id, login: `user ${id}` };
  const about = { kind, added, item: { ...itemOf("pull_request", state), labels, author } };
  const push = head ? `mr${iid}-${head.id}` : undefined;
  if (kind === "opened") return [{ ...about, id: `mr${iid}-opened`, covers: push, at: state.updated_at }];
  // Nothing promises that a push or an approval moves `updated_at`, and an old one would be held as stale.
  if (kind === "updated" && state.oldrev && push) return [{ ...about, kind: "pushed", id: push, at: now }];
  return [{ ...about, id: `mr${iid}-${kind}-${print}`, at: kind === "review" ? now : state.updated_at }];
}
