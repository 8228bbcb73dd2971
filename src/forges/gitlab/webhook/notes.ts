import * as v from "valibot";
import type { Refusal } from "../../../gate/reasons.ts";
import { objectionToEdit } from "../../edits.ts";
import { Id, Time } from "../../payload.ts";
import { DiffPosition } from "../rows.ts";
import { ofNotes } from "../timeline/events.ts";
import {
  Attributes,
  type Incoming,
  issueOf,
  mergeRequestOf,
  namedAfter,
  type Particulars,
  personOf,
  Word,
} from "./payload.ts";

const Subject = v.object({ object_attributes: v.object({ noteable_type: Word }) });
const Note = v.object({
  object_attributes: v.object({
    id: Id,
    note: v.string(),
    author_id: v.nullish(Id),
    created_at: Time,
    updated_at: v.optional(Time),
    system: v.nullish(v.boolean()),
    position: DiffPosition,
  }),
});

export function ofNote({ read, action, user, now, matches }: Incoming): Particulars[] | Refusal {
  if (action !== "create" && action !== "update") return "unhandled-event";
  // Commits and snippets take comments too, and have no number that a job could name.
  const on = read(Subject).object_attributes.noteable_type;
  if (on !== "Issue" && on !== "MergeRequest") return "unhandled-event";
  const { id, note: body, position, created_at: at, updated_at: edited = now, ...note } =
    read(Note).object_attributes;
  if (note.system) return "unhandled-event";
  const posting = { at, by: personOf(note.author_id, user) };
  const objection = action === "update" && objectionToEdit(posting, { at: edited, by: user });
  if (objection) return objection;

  const written = { id: `c${id}`, at, ...ofNotes([{ id, body, position }]) };
  if (on === "Issue") {
    return [{ ...written, item: issueOf(read(v.object({ issue: Attributes })).issue, user) }];
  }

  // Only the timeline shows whether it is part of a review.
  const item = mergeRequestOf(read(v.object({ merge_request: Attributes })).merge_request, user);
  const alone: Particulars = { ...written, item, ...namedAfter({ act: "comment" }) };
  if (position || matches(alone)) return [alone];
  const summary: Particulars = {
    ...alone,
    kind: "review",
    review: { id, body, state: "commented", comments: [] },
  };
  return [matches(summary) ? summary : alone];
}
