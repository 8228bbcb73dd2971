import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Event, Item } from "../../gate/event.ts";
import { placeByRule } from "../../gate/match.ts";
import type { Refusal } from "../../gate/reasons.ts";
import { SECOND } from "../../system/clock.ts";
import { hasName } from "../../system/text.ts";
import type { Reader } from "../hub-signature.ts";
import { Body, Id, type Read, readPayload, Time } from "../payload.ts";
import type { Clues } from "./confirm.ts";
import { Guid, MaybePerson, Person, type Place, Repository } from "./rows.ts";

const ACTIONS = new Map([
  ["workitem.created", "created"],
  ["workitem.updated", "updated"],
  ["workitem.commented", "commented"],
  ["git.pullrequest.created", "created"],
  ["git.pullrequest.updated", "updated"],
  ["ms.vss-code.git-pullrequest-comment-event", "commented"],
]);

const Tags = v.pipe(
  v.nullish(v.string(), ""),
  v.transform((tags) => tags.split(";").map((tag) => tag.trim()).filter(Boolean)),
);
const Revision = v.object({
  id: Id,
  rev: Id,
  fields: v.object({
    "System.TeamProject": v.string(),
    "System.Title": v.string(),
    "System.Description": Body,
    "System.Tags": Tags,
    "System.History": v.nullish(v.string(), ""),
    "System.ChangedDate": Time,
    // Mostly only a text such as `Name <address>`, and a name is anybody's to choose.
    "System.ChangedBy": MaybePerson,
  }),
  commentVersionRef: v.nullish(v.object({ version: v.optional(Id, 1) }), {}),
});
const TagChange = v.object({
  fields: v.nullish(
    v.object({ "System.Tags": v.nullish(v.object({ oldValue: Tags, newValue: Tags }), {}) }),
    {},
  ),
});
const Update = v.object({ workItemId: Id, revisedBy: MaybePerson, revision: Revision });
const InProject = v.object({ resourceContainers: v.object({ project: v.object({ id: Guid }) }) });

const Branch = v.pipe(v.string(), v.transform((ref) => ({ ref: ref.replace(/^refs\/heads\//, "") })));
const Pull = v.object({
  pullRequestId: Id,
  repository: Repository,
  status: v.string(),
  title: v.string(),
  description: Body,
  createdBy: Person,
  creationDate: Time,
  sourceRefName: Branch,
  targetRefName: Branch,
  lastMergeSourceCommit: v.nullish(v.object({ commitId: v.string() })),
});
const Comment = v.object({
  id: Id,
  author: Person,
  /** A deleted comment has none. */
  content: v.nullish(v.string()),
  commentType: v.nullish(v.string()),
  publishedDate: Time,
  lastContentUpdatedDate: v.optional(Time),
});

type Common = Pick<Event, "forge" | "door" | "delivery" | "trigger">;

const resource = <T>(read: Read, schema: v.GenericSchema<unknown, T>): T =>
  read(v.object({ resource: schema })).resource as T;

export const webhookReader = (host: string, rulebook: Rulebook): Reader => (delivery, parse) => {
  const action = ACTIONS.get(delivery.name);
  if (!action) return { ...delivery, events: "unhandled-event" };
  const read: Read = (schema) => readPayload(schema, parse(), delivery);
  const trigger = { event: delivery.name, action };
  const common: Common = { forge: "azure", door: "webhook", delivery: delivery.id, trigger };
  const found = delivery.name.startsWith("workitem.")
    ? ofWorkItem(read, common, host, rulebook)
    : ofPull(read, common, host);
  return { ...delivery, events: typeof found === "string" ? found : [found] };
};

function ofWorkItem(read: Read, common: Common, host: string, { policy }: Rulebook): Event | Refusal {
  const { action } = common.trigger;
  const tags = action === "updated" ? resource(read, TagChange).fields["System.Tags"] : undefined;
  const gained = tags?.newValue.filter((tag) => !hasName(tags.oldValue, tag));
  if (gained?.length === 0) return "no-label-change";
  const update = tags && resource(read, Update);
  const { id, rev, fields, commentVersionRef } = update?.revision ?? resource(read, Revision);
  const labels = tags?.newValue ?? fields["System.Tags"];
  if (action === "created" && !labels.length) return "no-label-change";
  if (action === "commented" && commentVersionRef.version > 1) return "unhandled-event";

  const number = update?.workItemId ?? id;
  const actor = update?.revisedBy ?? fields["System.ChangedBy"];
  const project = fields["System.TeamProject"];
  const projectId = read(InProject).resourceContainers.project.id;
  const what: Pick<Event, "kind" | "comment" | "added"> = action === "commented"
    ? { kind: "comment", comment: { body: fields["System.History"] } }
    : { kind: "labeled", added: gained ?? labels };
  return placeByRule(policy, (repository) => ({
    ...common,
    ...what,
    id: `w${number}-${rev}-${what.kind}`,
    ...actor ? { actor } : { partial: true, clues: { rev } satisfies Clues },
    at: fields["System.ChangedDate"],
    repo: { host, id: `${projectId}/${repository.toLowerCase()}`, name: project, repository },
    item: {
      type: "issue",
      number,
      title: fields["System.Title"],
      body: fields["System.Description"],
      labels,
    },
    extra: { azure: { project, projectId, repository } satisfies Place },
  })) ?? "unhandled-event";
}

function ofPull(read: Read, common: Common, host: string): Event | Refusal {
  const { pullRequest: pull, comment } = common.trigger.action === "commented"
    ? resource(read, v.object({ pullRequest: Pull, comment: Comment }))
    : { pullRequest: resource(read, Pull), comment: undefined };
  const { pullRequestId: number, repository: { id, name, project }, createdBy: author } = pull;
  const item: Item = { type: "pull_request", number, title: pull.title, body: pull.description };
  const place: Place = { project: project.name, projectId: project.id, repository: name, repositoryId: id };
  const about = { ...common, repo: { host, id, name: `${project.name}/${name}` }, extra: { azure: place } };

  if (comment) {
    const { content: body, publishedDate: at, lastContentUpdatedDate: edited = at } = comment;
    // The same event reports edits and deletions.
    if (!body || edited - at > SECOND || comment.commentType === "system") return "unhandled-event";
    // A comment's id is only unique in its thread, which the payload does not number.
    const id = `pr${number}-c${comment.id}-${at}`;
    return { ...about, kind: "comment", id, at, actor: comment.author, item, comment: { body } };
  }
  const branches = {
    ...about,
    item: { ...item, author, head: pull.sourceRefName, base: pull.targetRefName },
  };
  if (common.trigger.action === "created") {
    return { ...branches, kind: "opened", id: `pr${number}-opened`, at: pull.creationDate, actor: author };
  }
  if (pull.status !== "active") return "not-a-push";
  // The payload says neither what changed nor who changed it.
  const clues: Clues = { sha: pull.lastMergeSourceCommit?.commitId };
  return {
    ...branches,
    kind: "pushed",
    partial: true,
    clues,
    at: read(v.object({ createdDate: Time })).createdDate,
  };
}
