// An item is read some time after its event. This completes the event, and reports what changed since.
import type { Event, Item } from "../../../gate/event.ts";
import type { Change, Confirmation } from "../../../gate/facts.ts";
import type { Policy } from "../../../gate/rule.ts";
import { phrasesOf } from "../../edits.ts";
import { ForgeError } from "../../forge.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { readHead } from "./head.ts";
import { type ItemState, type ItemStep, queryItem } from "./item-query.ts";
import { labelDoubt, labelsAt } from "./labels.ts";
import { nameEvent } from "./name-event.ts";
import { pushOf } from "./pushes.ts";
import { isAsDelivered, readRequest } from "./request.ts";
import { editsSince } from "./revisions.ts";
import { lapseOf, positionOf } from "./standing.ts";

type Report = Omit<Confirmation, "event">;

/** `received` is on GitHub's clock. */
export async function confirm(
  api: GitHubApi,
  observed: Event,
  received: number,
  policy: Policy,
): Promise<Confirmation> {
  if (!observed.id) return await nameEvent(api, observed, received);
  const timed = await attributePush(api, observed);
  if (!timed) return { event: observed, lapsed: "no-push" };

  const snapshot = await queryItem(api, timed);
  const { state } = snapshot;
  const { event: asked, ...request } = readRequest(timed, snapshot, phrasesOf(policy, observed.forge));
  const position = positionOf(asked, state);
  const event: Event = {
    ...asked,
    partial: undefined,
    presumed: undefined,
    repo: { ...asked.repo, name: snapshot.repoName },
    item: itemAt(asked, position.later, state),
  };
  const lapse = request.lapsed ? { lapsed: request.lapsed } : await lapseOf(api, event, position, state);
  // Taking a label back starts nothing, so no change since then matters.
  if (lapse || event.kind === "unlabeled") return { event, ...lapse };

  const { sha, ...head } = await readHead(api, asked, state);
  const reports: Report[] = [request, head, rewrites(event, state), {
    doubt: labelDoubt(event, state, policy),
  }];
  return {
    event: { ...event, item: { ...event.item, head: event.item.head && { ...event.item.head, sha } } },
    changes: reports.flatMap(({ changes = [] }) => changes),
    unverifiable: position.isCutOff || reports.some(({ unverifiable }) => unverifiable),
    doubt: reports.find(({ doubt }) => doubt)?.doubt,
  };
}

/** A push gets its pusher and its time. `undefined` if the commit was there before it could count. */
async function attributePush(api: GitHubApi, event: Event): Promise<Event | undefined> {
  const { sha, push } = event.clues as Clues;
  if (!push || !sha) return event;
  if (!push.branch) throw new ForgeError("the head repository is gone, so the pusher is unknown", "never");
  const found = await pushOf(api, push.branch, sha);
  if (found.timestamp < push.notBefore || found.activity_type === "branch_creation") return undefined;
  return { ...event, actor: found.actor, at: found.timestamp };
}

/** The item as it was just after the event, as far as the `later` steps can be taken back. */
function itemAt(event: Event, later: ItemStep[], state: ItemState): Item {
  const { number, title, body, author = state.author, head, base } = event.item;
  const issue: Item = { type: "issue", number, title, body, author, labels: labelsAt(event, later, state) };
  if (!state.headRefOid) return issue;
  const toggle = later.find(({ kind }) => kind === "ready" || kind === "drafted");
  const retarget = state.steps.nodes.find(({ kind, at }) => kind === "retargeted" && at >= event.at);
  const deliveredBase = base?.ref ?? retarget?.previousRefName ?? state.baseRefName;
  return {
    ...issue,
    type: "pull_request",
    draft: toggle ? toggle.kind === "ready" : state.isDraft,
    head: head ??
      { ref: state.headRefName, sha: state.headRefOid, repo: state.headRepository?.nameWithOwner },
    base: { ref: isAsDelivered(event) ? deliveredBase : state.baseRefName },
  };
}

/** Changes to the title, the body and the base branch, where the job carries those as they are now. */
function rewrites(event: Event, state: ItemState): Report {
  if (isAsDelivered(event)) return {};
  const stepsOf = (kind: string): Change[] =>
    state.steps.nodes.filter((step) => step.kind === kind && step.at >= event.at)
      .map(({ at, actor }) => ({ at, by: actor }));
  const edits = editsSince(event.at, state);
  const ofText = [...stepsOf("renamed"), ...edits ?? []].map((change) => ({ ...change, text: true }));
  return { changes: [...ofText, ...stepsOf("retargeted")], unverifiable: !edits };
}
