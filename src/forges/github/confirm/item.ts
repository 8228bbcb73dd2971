// The item that a job carries: as it was at the event where that can be told, or else as it is now.
import type { Event, Item } from "../../../gate/event.ts";
import type { Confirmation, Doubt } from "../../../gate/confirmation.ts";
import { changesIn } from "../../../gate/timeline.ts";
import { addsPhrase } from "../../edits.ts";
import type { ItemState, ItemStep } from "./item-query.ts";
import { labelsAt } from "./labels.ts";
import { isAsDelivered } from "./remark.ts";
import { editsSince, firstRevision } from "./revisions.ts";

/** What one part of the item adds to a confirmation, and why it may not be the whole truth yet. */
export type Report = Pick<Confirmation, "lapsed" | "changes" | "unverifiable"> & { doubt?: Doubt };

const stepsSince = ({ at }: Event, kind: string, { steps }: ItemState): ItemStep[] =>
  steps.nodes.filter((step) => step.kind === kind && step.at >= at);

/** `later` are the steps after the event. A pull request's head is as the event or else as `state` has it. */
export function readItem(
  event: Event,
  later: ItemStep[],
  state: ItemState,
  phrases: string[],
): Report & { item: Item } {
  const { number, author = state.author, head } = event.item;
  const { title, body, ...ofText } = readText(event, state, phrases);
  const issue: Item = { type: "issue", number, title, body, author, labels: labelsAt(event, later, state) };
  if (!state.headRefOid) return { item: issue, ...ofText };

  const toggle = later.find(({ kind }) => kind === "ready" || kind === "drafted");
  const { base, changes = [] } = readBase(event, state);
  const item: Item = {
    ...issue,
    type: "pull_request",
    draft: toggle ? toggle.kind === "ready" : state.isDraft,
    ownBranch: String(state.headRepository?.databaseId) === event.repo.id
      ? head?.ref ?? state.headRefName
      : null,
    head: head ??
      { ref: state.headRefName, sha: state.headRefOid, repo: state.headRepository?.nameWithOwner },
    base,
  };
  return { item, ...ofText, changes: [...ofText.changes ?? [], ...changes] };
}

function readText(event: Event, state: ItemState, phrases: string[]): Report & Pick<Item, "title" | "body"> {
  if (isAsDelivered(event)) return { title: event.item.title, body: event.item.body };
  const renames = stepsSince(event, "renamed", state);
  // The body is then the request itself, so no later edit is part of it, and none can make it one.
  if (event.kind === "opened" && addsPhrase("", state.body, phrases)) {
    const first = firstRevision(state);
    const title = renames[0]?.previousTitle ?? state.title;
    return { title, body: (first ?? state.body) || null, unverifiable: first === undefined };
  }
  const edits = editsSince(event.at, state, "text");
  const changes = [...changesIn(renames), ...edits ?? []];
  return { title: state.title, body: state.body || null, changes, unverifiable: !edits };
}

function readBase(event: Event, state: ItemState): Report & Pick<Item, "base"> {
  const retargets = stepsSince(event, "retargeted", state);
  if (!isAsDelivered(event)) {
    return { base: { ref: state.baseRefName }, changes: changesIn(retargets) };
  }
  return { base: event.item.base ?? { ref: retargets[0]?.previousRefName ?? state.baseRefName } };
}
