// Polling reads state some time after an event. This completes the event, and reports what changed since.
import type { Event, Item } from "../../gate/event.ts";
import type { Change, Confirmation } from "../../gate/facts.ts";
import { hasName } from "../../system/text.ts";
import { ForgeError } from "../forge.ts";
import type { GitHubApi } from "./api.ts";
import type { Clues } from "./clues.ts";
import { type ItemState, queryItem, type Text } from "./item-query.ts";
import { pushesSince, pushOf } from "./pushes.ts";
import { explains, isTimelineKind, isUndone, labelsAfter, resembles } from "../timeline.ts";

export type { Clues };

type Changes = Change[] | "unknown";

/** `conditions` are the labels on whose presence some rule depends. */
export async function confirmPolled(
  api: GitHubApi,
  polled: Event,
  conditions: string[],
): Promise<Confirmation> {
  const clues = polled.clues as Clues;
  const event = clues.push ? await attributePush(api, polled, clues) : polled;
  if (!event) return { event: polled, lapsed: "no-push" };

  const { repo, remarks: [remark] } = await queryItem(api, clues, event.item.number, event.at);
  const state = repo?.item;
  // Finding the event itself also proves that this view is not from before the approval.
  if (!state || remark === null || remark?.state === "PENDING") {
    throw new ForgeError("GitHub does not show the item or the comment", "missing");
  }
  const steps = state.timelineItems.nodes;
  let later = steps.filter((step) => step.at > event.at);
  let undone = false;
  if (isTimelineKind(event.kind)) {
    // Older objects have different ids in REST and in GraphQL.
    const step = steps.find(({ id }) => id === clues.step) ??
      steps.findLast((step) => step.at === event.at && resembles(step, event));
    if (!step) throw new ForgeError("the item's timeline does not show this event", "missing");
    later = steps.slice(steps.indexOf(step) + 1);
    undone = isUndone(step, later);
  }

  const confirmed: Event = {
    ...event,
    partial: undefined,
    presumed: undefined,
    repo: { ...event.repo, name: repo.nameWithOwner },
    item: { ...itemOf(event, state), labels: labelsAfter(event, later, state.labels.nodes) },
    comment: event.comment && { ...event.comment, body: remark.body },
    review: event.review && { ...event.review, body: remark.body || null },
  };
  if (undone) return { event: confirmed, lapsed: "undone" };
  if (event.door === "poll" && event.kind !== "closed" && closedSince(event.at, state)) {
    return { event: confirmed, lapsed: "item-closed" };
  }
  // A transfer copies an issue's comments and events under new ids, with their old times.
  if (later.some(({ kind }) => kind === "transferred")) return { event: confirmed, lapsed: "transferred" };
  const rewrites = steps.filter(({ kind, at }) =>
    ["renamed", "baserefchanged"].includes(kind) && at >= event.at
  );
  const headMoved = state.headRefOid && state.headRefOid !== clues.sha;
  const pushes = headMoved ? await pushesSince(api, confirmed, state) : [];
  const changes = [
    rewrites.map(({ at, actor }) => ({ at, by: actor })),
    editsSince(event.at, state),
    remark ? editsSince(event.at, remark) : [],
    pushes,
  ];
  const unexplained = !event.comment &&
    conditions.some((label) =>
      !hasName(event.added ?? [], label) &&
      !explains(state.labelSteps, label, hasName(state.labels.nodes, label))
    );
  const labelDoubt = unexplained ? "the item's timeline does not account for its labels yet" : undefined;
  return {
    event: confirmed,
    changes: changes.filter((some) => typeof some !== "string").flat(),
    unverifiable: state.timelineItems.pageInfo.hasNextPage ||
      changes.some((some) => typeof some === "string"),
    doubt: pushes === "incomplete" ? "GitHub does not show every push yet" : labelDoubt,
  };
}

/** The push with its pusher and its time, or `undefined` if the commit was there before it could count. */
async function attributePush(api: GitHubApi, event: Event, { sha, push }: Clues): Promise<Event | undefined> {
  const { branch, notBefore } = push!;
  if (!branch) throw new ForgeError("the head repository is gone, so the pusher is unknown", "never");
  const found = await pushOf(api, branch, sha!);
  if (found.timestamp < notBefore || found.activity_type === "branch_creation") return undefined;
  return { ...event, actor: found.actor, at: found.timestamp };
}

/** `closedAt` may be a second earlier than the event that closed it. */
const closedSince = (time: number, { closedAt, timelineItems: { nodes } }: ItemState): boolean =>
  closedAt !== null && (closedAt >= time || nodes.some(({ kind, at }) => kind === "closed" && at >= time));

function itemOf({ item }: Event, state: ItemState): Item {
  const text = { number: item.number, title: state.title, body: state.body || null };
  if (!state.headRefOid) return { type: "issue", ...text };
  return {
    type: "pull_request",
    ...text,
    author: item.author ?? state.author,
    head: item.head ??
      { ref: state.headRefName, sha: state.headRefOid, repo: state.headRepository?.nameWithOwner },
    base: { ref: state.baseRefName },
  };
}

function editsSince(approval: number, { createdAt, lastEditedAt, editor, userContentEdits }: Text): Changes {
  if (lastEditedAt === null || lastEditedAt < approval) return [];
  const edits = userContentEdits?.nodes ?? [];
  const oldest = edits.at(-1);
  const more = userContentEdits?.pageInfo.hasNextPage;
  if (!oldest || (more && oldest.editedAt >= approval)) return "unknown";
  // Newest first; once a text has been edited, its creation is listed too.
  const real = !more && oldest.editedAt === createdAt ? edits.slice(0, -1) : edits;
  return [{ editedAt: lastEditedAt, editor }, ...real].filter(({ editedAt }) => editedAt >= approval)
    .map(({ editedAt, editor }) => ({ at: editedAt, by: editor }));
}
