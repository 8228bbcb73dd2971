// Finds out who made a work item's revision.
import * as v from "valibot";
import type { Event } from "../../../gate/event.ts";
import type { Confirmation } from "../../../gate/confirmation.ts";
import { objectionToEdit } from "../../edits.ts";
import { ForgeError } from "../../forge.ts";
import { Id, Time } from "../../payload.ts";
import { type AzureApi, versioned } from "../api.ts";
import { MaybePerson, Person, sortedListOf } from "../rows.ts";

export interface Clues {
  rev: number;
  /** The comment that the revision edited. */
  edited?: number;
}

const MOST_REVISIONS = 200;

const Revision = v.pipe(
  v.object({
    rev: Id,
    fields: v.object({
      "System.CreatedBy": MaybePerson,
      "System.ChangedBy": Person,
      "System.AuthorizedAs": v.optional(Person),
      "System.ChangedDate": v.optional(Time),
      "System.AuthorizedDate": v.optional(Time),
    }),
    commentVersionRef: v.nullish(v.object({ commentId: v.optional(Id), version: v.optional(Id) }), {}),
  }),
  // Whoever may bypass rules can write any name and date into the `Changed` fields, but not into these.
  v.transform(({ rev, fields, commentVersionRef: comment }) => ({
    rev,
    comment,
    author: fields["System.CreatedBy"],
    actor: fields["System.AuthorizedAs"] ?? fields["System.ChangedBy"],
    at: fields["System.AuthorizedDate"] ?? fields["System.ChangedDate"],
  })),
);

export async function confirmRevision({ org }: AzureApi, delivered: Event): Promise<Confirmation> {
  const { rev, edited } = delivered.clues as Clues;
  const path = `/_apis/wit/workItems/${delivered.item.number}/revisions`;
  const { author, actor, at = delivered.at } = await org.json(
    versioned(`${path}/${rev}`, { $expand: "fields" }),
    Revision,
  );
  const event = { ...delivered, partial: undefined, actor, at, item: { ...delivered.item, author } };
  if (edited === undefined) return { event };

  // An edit is the request that the comment would have been, and is named after the revision that added it.
  const query = {
    $expand: "fields",
    $top: `${MOST_REVISIONS}`,
    $skip: `${Math.max(0, rev - MOST_REVISIONS)}`,
  };
  const { rows: revisions, odd } = await org.json(versioned(path, query), sortedListOf(Revision));
  const first = revisions.find(({ comment }) => comment.commentId === edited && comment.version === 1);
  if (!first && odd.length) {
    throw new ForgeError("Azure DevOps does not show who first wrote the comment", "never");
  }
  if (!first?.at) return { event, lapsed: "edited-too-late" };
  const lapsed = objectionToEdit({ at: first.at, by: first.actor }, { at, by: actor });
  if (lapsed) return { event, lapsed };
  return { event: { ...event, id: `w${event.item.number}-${first.rev}-comment` } };
}
