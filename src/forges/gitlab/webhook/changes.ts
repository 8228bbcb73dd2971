// One delivery reports all that one save did to an issue or a merge request.
import * as v from "valibot";
import type { Item } from "../../../gate/event.ts";
import type { Kind } from "../../../gate/kinds.ts";
import type { Refusal } from "../../../gate/reasons.ts";
import { digest, hasName } from "../../../system/text.ts";
import { headsBefore } from "../../heads.ts";
import { Time } from "../../payload.ts";
import type { Clues } from "../confirm/delivered.ts";
import { approval, labelKind } from "../timeline/events.ts";
import { mergeId, openingId } from "../timeline/read.ts";
import {
  Attributes,
  type Incoming,
  issueOf,
  Labels,
  mergeRequestOf,
  namedAfter,
  type Particulars,
} from "./payload.ts";

const People = v.nullish(
  v.array(v.object({ username: v.string(), re_requested: v.nullish(v.boolean()) })),
  [],
);
const PeopleChange = v.fallback(v.nullish(v.object({ previous: People, current: People })), undefined);

const SavePayload = v.object({
  object_attributes: v.object({
    ...Attributes.entries,
    updated_at: Time,
    confidential: v.nullish(v.boolean()),
    /** Only there when the update is a push. */
    oldrev: v.nullish(v.string()),
  }),
  assignees: People,
  reviewers: People,
  changes: v.nullish(
    v.looseObject({
      labels: v.nullish(v.object({ previous: Labels, current: Labels })),
      draft: v.nullish(v.object({ previous: v.nullish(v.boolean()), current: v.nullish(v.boolean()) })),
    }),
    {},
  ),
});
type SavePayload = v.InferOutput<typeof SavePayload>;

const MERGE_REQUEST_ACTIONS = ["open", "update", "reopen", "approved", "close", "merge"];

/** The events that one delivery can hold. */
class Save {
  readonly added: string[];
  #payload: SavePayload;
  #action: string;
  #item: Item;
  #digest: string;

  constructor(payload: SavePayload, item: Item, { action, user }: Incoming) {
    const { object_attributes: state, changes } = payload;
    const { previous = [], current = [] } = changes.labels ?? {};
    // "Docs" and "docs" are two labels on GitLab, so adding one beside the other is a request.
    this.added = action === "open" ? state.labels : current.filter((label) => !previous.includes(label));
    this.#payload = payload;
    this.#action = action;
    this.#item = item;
    const what = [action, Object.keys(changes).sort(), this.added.toSorted(), state.last_commit?.id];
    this.#digest = digest(JSON.stringify([user?.id, state.updated_at, what]));
  }

  /**
   * Until the timeline names it after `act`, its id is made of who changed what, and when. Format 1 of the
   * store knows events by these ids, so they must not change.
   */
  event(kind: Kind, act?: Clues["act"]): Particulars {
    const item = this.#item;
    const isPull = item.type === "pull_request";
    const id = `${isPull ? "mr" : "i"}${item.number}-${kind}-${this.#digest}`;
    const { updated_at: at, confidential } = this.#payload.object_attributes;
    const isOpenToAll = !isPull && confidential === false;
    return { kind, id, at, item, added: isPull ? [] : undefined, ...act && namedAfter({ act, isOpenToAll }) };
  }

  /**
   * An approval may end a review whose notes are a request, and its delivery may overtake theirs. So the notes
   * are looked for first, and the approval then shares their job.
   */
  approved(): Particulars[] {
    const event = this.event("review", "approved");
    const notes: Particulars = {
      ...event,
      id: `${event.id}-notes`,
      presumed: true,
      trigger: { event: "note", action: "create" },
      added: undefined,
      review: { id: 0, body: null, state: "commented" },
    };
    return [notes, { ...event, ...approval() }];
  }

  labeled(): Particulars[] {
    return this.added.length
      ? [{ ...this.event(labelKind(this.#item.type), "labeled"), added: this.added }]
      : [];
  }

  unlabeled(): Particulars[] {
    const { previous = [], current = [] } = this.#payload.changes.labels ?? {};
    const removed = previous.filter((label) => !hasName(current, label));
    return removed.length ? [{ ...this.event("unlabeled", "unlabeled"), removed }] : [];
  }

  invitations(kind: "assigned" | "reviewRequested", field: "assignees" | "reviewers"): Particulars[] {
    const { previous = [], current = [] } = this.#action === "open"
      ? { current: this.#payload[field] }
      : v.parse(PeopleChange, this.#payload.changes[field]) ?? {};
    const event = this.event(kind, kind);
    return current.filter(({ username, re_requested: again }) => {
      const before = previous.find((other) => other.username === username);
      return !before || (again && !before.re_requested);
    }).map(({ username }) => ({ ...event, id: `${event.id}-${username}`, invited: username }));
  }
}

export function ofIssue(incoming: Incoming): Particulars[] | Refusal {
  const { read, action, isWanted } = incoming;
  const payload = read(SavePayload);
  const item = issueOf(payload.object_attributes, incoming.user);
  const save = new Save(payload, item, incoming);
  const opened = action === "open"
    ? [{ ...save.event("opened", "opened"), id: openingId("issue", item.number) }]
    : [];
  const events = [
    ...opened.filter(isWanted),
    ...save.unlabeled().filter(isWanted),
    ...save.labeled(),
    ...save.invitations("assigned", "assignees").filter(isWanted),
    ...action === "close" ? [save.event("closed", "closed")] : [],
  ];
  return events.length ? events : "no-label-change";
}

export function ofMergeRequest(incoming: Incoming): Particulars[] | Refusal {
  const { read, action, user, now, isWanted, matches } = incoming;
  if (!MERGE_REQUEST_ACTIONS.includes(action)) return "unhandled-event";
  const payload = read(SavePayload);
  const { object_attributes: state, changes: { draft } } = payload;
  const save = new Save(payload, mergeRequestOf(state, user), incoming);
  const sha = state.last_commit?.id;
  const push = sha && `mr${state.iid}-${sha}`;
  const asked = [
    ...save.invitations("reviewRequested", "reviewers"),
    ...draft?.previous && !draft.current ? [save.event("ready", "ready")] : [],
  ].filter(isWanted);

  if (action === "open") {
    const id = openingId("pull_request", state.iid);
    return [{ ...save.event("opened"), id, covers: push, added: save.added }, ...asked];
  }
  if (action === "merge") return [{ ...save.event("merged"), id: mergeId(state.iid) }];
  // Nothing promises that a push moves `updated_at`, and an old one would be held as stale.
  if (action === "update" && state.oldrev && push && sha) {
    const earlierHeads = headsBefore(sha, [state.oldrev, sha]);
    const pushed = { ...save.event("pushed"), id: push, at: now, earlierHeads, added: save.added };
    return [{ ...pushed, undated: true, partial: true }];
  }
  const events = [...save.unlabeled().filter(isWanted), ...save.labeled(), ...asked];
  if (action === "approved") return [...events, ...save.approved()];
  if (action === "close") return [...events, save.event("closed", "closed")];
  if (action === "reopen") return [...events, save.event("reopened", "reopened")];
  // A rule for every update does not hear again what a more particular one has.
  if (save.added.length || asked.some(matches)) return events;
  // One may yet match, under a former name of the project.
  const yieldsTo = asked.map(({ kind, invited }) => ({ kind, invited }));
  return [...events, { ...save.event("updated"), yieldsTo }];
}
