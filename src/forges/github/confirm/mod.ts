// An item is read some time after its event. This completes the event, and reports what changed since.
import type { Event } from "../../../gate/event.ts";
import type { Confirmation } from "../../../gate/confirmation.ts";
import type { Policy } from "../../../gate/rule.ts";
import { addsPhrase, phrasesOf } from "../../edits.ts";
import { ForgeError } from "../../forge.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { Review } from "../rows.ts";
import { readHead } from "./head.ts";
import { queryItem, type Snapshot } from "./item-query.ts";
import { readItem, type Report } from "./item.ts";
import { labelDoubt } from "./labels.ts";
import { nameEvent } from "./name-event.ts";
import { pushOf } from "./pushes.ts";
import { isAsDelivered, readRemark } from "./remark.ts";
import { lapseOf, positionOf } from "./standing.ts";

/** `received` is on GitHub's clock. */
export async function confirm(
  api: GitHubApi,
  observed: Event,
  received: number,
  policy: Policy,
): Promise<Confirmation> {
  if (!observed.id) return await nameEvent(api, observed, received);
  const timed = await attributePush(api, await findReview(api, observed));
  if (!timed) return { event: observed, lapsed: "no-push" };

  const phrases = phrasesOf(policy, observed.forge);
  const plain = await queryItem(api, timed);
  const { repoName, state, remark } = needsRevisions(timed, plain, phrases)
    ? await queryItem(api, timed, { revisions: true })
    : plain;
  const { event: asked, ...ofRemark } = readRemark(timed, remark, phrases);
  const position = positionOf(asked, state);
  const { item, ...ofItem } = readItem(asked, position.later, state, phrases);
  const repo = { ...asked.repo, name: repoName };
  const event: Event = { ...asked, partial: undefined, presumed: undefined, repo, item };
  if (ofRemark.lapsed) return { event, lapsed: ofRemark.lapsed };
  const lapse = await lapseOf(api, event, position, state);
  // Taking a label back starts nothing, so no change since then matters.
  if (lapse || event.kind === "unlabeled") return { event, ...lapse };

  const { sha, ...ofHead } = await readHead(api, asked, state);
  const reports: Report[] = [ofRemark, ofItem, ofHead];
  return {
    event: item.head ? { ...event, item: { ...item, head: { ...item.head, sha } } } : event,
    changes: reports.flatMap(({ changes = [] }) => changes),
    unverifiable: position.isCutOff || reports.some(({ unverifiable }) => unverifiable),
    doubt: reports.find(({ doubt }) => doubt)?.doubt ?? labelDoubt(event, state, policy),
  };
}

/** A line comment's webhook has only the number of its review. */
async function findReview(api: GitHubApi, event: Event): Promise<Event> {
  const { repo, item, review } = event;
  const clues = event.clues as Clues;
  if (!review || clues.remark) return event;
  const found = await api.json(`/repositories/${repo.id}/pulls/${item.number}/reviews/${review.id}`, Review);
  return { ...event, clues: { ...clues, remark: found.node_id } };
}

/** Earlier forms of a text can run to megabytes, so they are read only where they could change the outcome. */
function needsRevisions(event: Event, { state, remark }: Snapshot, phrases: string[]): boolean {
  if (event.kind === "opened") return state.lastEditedAt !== null && addsPhrase("", state.body, phrases);
  if (readRemark(event, remark, phrases).unverifiable) return true;
  if (!event.comment || !remark?.lastEditedAt || isAsDelivered(event)) return false;
  // Whether it asked when it was posted or when it was edited matters only if the item has moved since.
  const { lastEditedAt, closedAt, headRepository, steps } = state;
  const moves = [lastEditedAt, closedAt, headRepository?.pushedAt, steps.nodes.at(-1)?.at];
  return moves.some((time) => (time ?? 0) >= remark.createdAt);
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
