import * as v from "valibot";
import type { Event, Item } from "../../../gate/event.ts";
import { KINDS } from "../../../gate/kinds.ts";
import { placeByRule } from "../../../gate/match.ts";
import type { Refusal } from "../../../gate/reasons.ts";
import { hasName } from "../../../system/text.ts";
import { Body, Id, Time } from "../../payload.ts";
import type { Clues } from "../confirm/revisions.ts";
import { type Anchor, type Coordinates, Guid, MaybePerson } from "../rows.ts";
import { type Incoming, resource } from "./incoming.ts";

/** The stock processes' last states. A custom one is known by the date that it sets. */
const CLOSED_STATES = ["Closed", "Done", "Removed"];

const IsClosed = v.pipe(v.nullish(v.string(), ""), v.transform((state) => CLOSED_STATES.includes(state)));
const Tags = v.pipe(
  v.nullish(v.string(), ""),
  v.transform((tags) => tags.split(";").map((tag) => tag.trim()).filter(Boolean)),
);
/** From `Name <address>`, or from an identity. */
const Address = v.pipe(
  v.nullish(v.union([v.string(), v.looseObject({ uniqueName: v.optional(v.string()) })]), ""),
  v.transform((person) => typeof person === "string" ? /<([^<>]+)>$/.exec(person)?.[1] : person.uniqueName),
);
export const Revision = v.object({
  id: Id,
  rev: Id,
  fields: v.object({
    "System.TeamProject": v.string(),
    "System.Title": v.string(),
    "System.Description": Body,
    "Microsoft.VSTS.TCM.ReproSteps": Body,
    "System.Tags": Tags,
    "System.AssignedTo": Address,
    "System.History": v.nullish(v.string(), ""),
    "System.ChangedDate": Time,
    // Mostly only a text such as `Name <address>`, and a name is anybody's to choose.
    "System.AuthorizedAs": MaybePerson,
    "System.CreatedBy": MaybePerson,
  }),
  commentVersionRef: v.nullish(v.object({ commentId: v.optional(Id), version: v.optional(Id, 1) }), {}),
});
export type Revision = v.InferOutput<typeof Revision>;

const Changes = v.object({
  fields: v.nullish(
    v.object({
      "System.Tags": v.nullish(v.object({ oldValue: Tags, newValue: Tags }), {}),
      "System.AssignedTo": v.nullish(v.object({ newValue: Address }), {}),
      "System.State": v.nullish(v.object({ oldValue: IsClosed, newValue: IsClosed }), {}),
      "Microsoft.VSTS.Common.ClosedDate": v.nullish(v.object({ oldValue: Body, newValue: Body }), {}),
    }),
    {},
  ),
});
const Update = v.object({ workItemId: Id, revision: Revision });
const InProject = v.object({ resourceContainers: v.object({ project: v.object({ id: Guid }) }) });

/** One of the things that a revision did. */
type Deed = Pick<Event, "kind" | "comment" | "added" | "removed" | "invited" | "anchor">;

export function ofWorkItem(incoming: Incoming): Event[] | Refusal {
  const { read, common: { trigger: { action } }, policy, topics } = incoming;
  const deeds = (action === "updated" ? ofUpdate(incoming) : ofRevision(resource(read, Revision), action))
    .filter(({ kind }) => kind === "labeled" || kind === "comment" || topics.has(`issue.${kind}`));
  if (!deeds.length) return "no-label-change";

  const update = action === "updated" ? resource(read, Update) : undefined;
  const revision = update ? { ...update.revision, id: update.workItemId } : resource(read, Revision);
  const repositories = new Set(policy.rules.flatMap(({ run }) => run.repository ?? []));
  const events = deeds.flatMap((deed) => {
    const eventIn = (repository: string): Event => eventOf(deed, revision, repository, incoming);
    // The job to withdraw may be in any rule's repository.
    return KINDS[deed.kind].withdraws ? [...repositories].map(eventIn) : placeByRule(policy, eventIn) ?? [];
  });
  return events.length ? events : "unhandled-event";
}

function ofRevision({ fields, commentVersionRef: { commentId } }: Revision, action: string): Deed[] {
  if (action === "created") {
    return [{ kind: "opened" }, ...labeled(fields["System.Tags"]), ...assigned(fields["System.AssignedTo"])];
  }
  const anchor: Anchor | undefined = commentId ? { comment: commentId } : undefined;
  return [{ kind: "comment", comment: { body: fields["System.History"] }, anchor }];
}

function ofUpdate({ read }: Incoming): Deed[] {
  const { fields } = resource(read, Changes);
  const { oldValue: before, newValue: after } = fields["System.Tags"];
  const removed = before.filter((tag) => !hasName(after, tag));
  const signs = [fields["System.State"], fields["Microsoft.VSTS.Common.ClosedDate"]];
  const closes = signs.some(({ newValue }) => newValue) && !signs.some(({ oldValue }) => oldValue);
  return [
    ...removed.length ? [{ kind: "unlabeled", removed } as const] : [],
    ...labeled(after.filter((tag) => !hasName(before, tag))),
    ...assigned(fields["System.AssignedTo"].newValue),
    ...closes ? [{ kind: "closed" } as const] : [],
  ];
}

const labeled = (added: string[]): Deed[] => added.length ? [{ kind: "labeled", added }] : [];
const assigned = (invited?: string): Deed[] => invited ? [{ kind: "assigned", invited }] : [];

function eventOf(
  deed: Deed,
  revision: Revision,
  repository: string,
  { read, common, host }: Incoming,
): Event {
  const { id: number, rev, fields, commentVersionRef: { commentId, version } } = revision;
  const project = { id: read(InProject).resourceContainers.project.id, name: fields["System.TeamProject"] };
  const actor = fields["System.AuthorizedAs"];
  // Whether a withdrawal counts depends on who the author is.
  const { withdraws } = KINDS[deed.kind];
  const author = withdraws ? fields["System.CreatedBy"] : undefined;
  const isEdit = deed.kind === "comment" && version > 1;
  const clues: Clues = { rev, edited: isEdit ? commentId ?? 0 : undefined };
  return {
    ...common,
    ...deed,
    id: `w${number}-${rev}-${deed.kind}`,
    ...actor && !isEdit && (author || !withdraws) ? { actor } : { partial: true, clues },
    at: fields["System.ChangedDate"],
    ...placeIn(host, project, repository),
    item: { ...itemOf(revision), author },
  };
}

export function itemOf({ id: number, fields }: Revision): Item {
  // A Bug keeps its text in a field of its own.
  const texts = [fields["System.Description"], fields["Microsoft.VSTS.TCM.ReproSteps"]].filter(Boolean);
  const [title, labels] = [fields["System.Title"], fields["System.Tags"]];
  return { type: "issue", number, title, body: texts.join("\n") || null, labels };
}

/** A project's work item, when its job is to be in `repository`. */
export function placeIn(
  host: string,
  { id: projectId, name: project }: { id: string; name: string },
  repository: string,
): Pick<Event, "repo" | "extra"> {
  return {
    repo: { host, id: `${projectId}/${repository.toLowerCase()}`, name: project, repository },
    extra: { azure: { project, projectId, repository } satisfies Coordinates },
  };
}
