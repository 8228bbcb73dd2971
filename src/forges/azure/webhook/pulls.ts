import * as v from "valibot";
import type { Event, Item } from "../../../gate/event.ts";
import type { Kind } from "../../../gate/kinds.ts";
import type { Refusal } from "../../../gate/reasons.ts";
import { EDIT_WINDOW } from "../../edits.ts";
import { Body, Id, Time } from "../../payload.ts";
import type { Clues } from "../confirm/updates.ts";
import { type Anchor, type Coordinates, MaybePerson, Person, Repository } from "../rows.ts";
import { type Incoming, resource } from "./incoming.ts";

const Branch = v.pipe(v.string(), v.transform((ref) => ref.replace(/^refs\/heads\//, "")));
export const Pull = v.object({
  pullRequestId: Id,
  repository: Repository,
  status: v.string(),
  title: v.string(),
  description: Body,
  isDraft: v.nullish(v.boolean(), false),
  createdBy: Person,
  creationDate: Time,
  closedDate: v.nullish(Time),
  sourceRefName: Branch,
  targetRefName: Branch,
  forkSource: v.nullish(v.object({})),
  /** The head as last merged, which may trail a push. */
  lastMergeSourceCommit: v.nullish(v.object({ commitId: v.string() })),
  reviewers: v.nullish(v.array(MaybePerson), []),
});
export type Pull = v.InferOutput<typeof Pull>;

const Comment = v.object({
  id: Id,
  author: Person,
  /** A deleted comment has none. */
  content: v.nullish(v.string()),
  commentType: v.nullish(v.string()),
  publishedDate: Time,
  lastContentUpdatedDate: v.optional(Time),
  _links: v.nullish(v.object({ threads: v.nullish(v.object({ href: v.string() })) }), {}),
});

export function ofPull(incoming: Incoming): Event[] | Refusal {
  const { read, common: { trigger: { action } }, topics } = incoming;
  if (action === "commented") return ofComment(incoming);
  const pull = resource(read, Pull);
  const about = { ...incoming.common, ...aboutPull(pull, incoming.host) };
  const isWanted = (kind: Kind): boolean => topics.has(`pull_request.${kind}`);
  const reviewers = isWanted("reviewRequested") ? pull.reviewers.filter((person) => !!person) : [];

  if (action === "created") {
    const { pullRequestId: number, creationDate: at, createdBy: actor } = pull;
    return [
      { ...about, kind: "opened", id: `pr${number}-opened`, at, actor },
      ...reviewers.map(({ login: invited }): Event => (
        { ...about, kind: "reviewRequested", id: `pr${number}-reviewers`, at, actor, invited }
      )),
    ];
  }

  // The payload says neither what changed nor who changed it, so each thing that it may be is looked for.
  const update = { ...about, partial: true, at: read(v.object({ createdDate: Time })).createdDate } as const;
  const presumed = (kind: Kind): Event[] => isWanted(kind) ? [{ ...update, kind, presumed: true }] : [];
  if (pull.status !== "active") {
    // Every later update has this status too, and must not withdraw what was asked since the close.
    const at = pull.closedDate ?? update.at;
    return isWanted("closed") ? [{ ...update, kind: "closed", presumed: true, at }] : "not-a-push";
  }
  return [
    { ...update, kind: "pushed" },
    ...presumed("reviewRequested").map((event) => ({ ...event, clues: { reviewers } satisfies Clues })),
    ...pull.isDraft ? [] : presumed("ready"),
  ];
}

function ofComment(incoming: Incoming): Event[] | Refusal {
  const { pullRequest: pull, comment } = resource(
    incoming.read,
    v.object({ pullRequest: Pull, comment: Comment }),
  );
  const { content: body, publishedDate: at, lastContentUpdatedDate: edited = at, author: actor } = comment;
  // The same event reports deletions, and edits, which only a comment's author can make.
  if (!body || comment.commentType === "system") return "unhandled-event";
  if (edited - at > EDIT_WINDOW) return "edited-too-late";
  const thread = Number(/\/threads\/(\d+)$/.exec(comment._links.threads?.href ?? "")?.[1]);
  const anchor: Anchor | undefined = thread ? { thread, comment: comment.id } : undefined;
  // A comment's id is only unique in its thread, which not every payload names.
  const id = `pr${pull.pullRequestId}-c${comment.id}-${at}`;
  const about = { ...incoming.common, ...aboutPull(pull, incoming.host) };
  return [{ ...about, kind: "comment", id, at, actor, comment: { body }, anchor }];
}

export function aboutPull(pull: Pull, host: string): Pick<Event, "repo" | "item" | "extra"> {
  const { id, name, project } = pull.repository;
  // Azure copies a fork's branch to `refs/pull/…`.
  const isForked = !!pull.forkSource || pull.sourceRefName.startsWith("refs/pull/");
  const item: Item = {
    type: "pull_request",
    number: pull.pullRequestId,
    title: pull.title,
    body: pull.description,
    draft: pull.isDraft,
    author: pull.createdBy,
    ownBranch: isForked ? null : pull.sourceRefName,
    head: { ref: pull.sourceRefName, sha: pull.lastMergeSourceCommit?.commitId },
    base: { ref: pull.targetRefName },
  };
  const azure: Coordinates = {
    project: project.name,
    projectId: project.id,
    repository: name,
    repositoryId: id,
  };
  return { repo: { host, id, name: `${project.name}/${name}` }, item, extra: { azure } };
}
