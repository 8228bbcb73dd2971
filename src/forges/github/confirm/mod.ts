// An item is read some time after its event. This completes the event, and reports what changed since.
import type { Event } from "../../../gate/event.ts";
import { type Confirmation, type NotYet, provisionalIf } from "../../../gate/confirmation.ts";
import type { Policy } from "../../../gate/rule.ts";
import { addsPhrase, phrasesOf } from "../../edits.ts";
import { ForgeError } from "../../forge.ts";
import { mayBeSince } from "../../odd-rows.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { Review } from "../rows.ts";
import { readHead } from "./head.ts";
import { withHiddenTeam } from "./hidden-team.ts";
import { queryItem, type Snapshot } from "./item-query.ts";
import { readItem, type Report } from "./item.ts";
import { labelDoubt } from "./labels.ts";
import { stepsAfter, unlistedClose, withInvitees } from "./later-steps.ts";
import { nameEvent } from "./name-event.ts";
import { pushOf } from "./pushes.ts";
import { isAsDelivered, readRemark } from "./remark.ts";

/** `received` is on GitHub's clock. */
export async function confirm(
  api: GitHubApi,
  partial: Event,
  received: number,
  policy: Policy,
): Promise<Confirmation | NotYet> {
  const observed = await withHiddenTeam(api, partial, policy);
  if (!observed.id) return await nameEvent(api, observed, received);
  const { sha, push } = observed.clues as Clues;
  if (!push || !sha) return await readState(api, await findReview(api, observed), policy);

  // A polled push has yet to get its pusher and its time.
  if (!push.branch) throw new ForgeError("the head repository is gone, so the pusher is unknown", "never");
  const found = await pushOf(api, observed, push.branch, sha);
  if (!found) return { notYet: "pusher-missing" };
  const wasThereBefore = found.timestamp < push.notBefore || found.activity_type === "branch_creation";
  if (wasThereBefore) return { event: observed, lapsed: "no-push" };
  const { actor, timestamp: at, earlierHeads } = found;
  return await readState(api, { ...observed, actor, at, earlierHeads }, policy);
}

async function readState(api: GitHubApi, observed: Event, policy: Policy): Promise<Confirmation | NotYet> {
  const phrases = phrasesOf(policy, observed.forge);
  const plain = await queryItem(api, observed);
  const snapshot = plain && needsRevisions(observed, plain, phrases)
    ? await queryItem(api, observed, { revisions: true })
    : plain;
  if (!snapshot) return { notYet: "item-missing" };
  const { repoName, state, remark } = snapshot;
  const { event: asked, ...ofRemark } = readRemark(observed, remark, phrases);
  const shown = stepsAfter(asked, state);
  if (!shown) return { notYet: "event-missing" };

  const { item, ...ofItem } = readItem(asked, shown.steps, state, phrases);
  const repo = { ...asked.repo, name: repoName };
  const event: Event = { ...asked, partial: undefined, presumed: undefined, repo, item };
  if (ofRemark.lapsed) return { event, lapsed: ofRemark.lapsed };
  // A transfer copies an issue's comments and events under new ids, with their old times.
  if (shown.steps.some(({ kind }) => kind === "transferred")) return { event, lapsed: "transferred" };
  const close = unlistedClose(event, state);
  const later = await withInvitees(api, event, close ? [...shown.steps, close] : shown.steps);
  if (!later) return { notYet: "invitee-missing" };
  // Taking a label back starts nothing, so no change since then matters.
  if (event.kind === "unlabeled") return { event, later };

  const { sha, ...ofHead } = await readHead(api, asked, state);
  const ofOddRows = { unverifiable: mayBeSince(event.at, [...state.steps.odd, ...state.labels.odd]) };
  const reports: Report[] = [ofRemark, ofItem, ofHead, ofOddRows, { doubt: close && "closer-missing" }];
  return provisionalIf(reports.find(({ doubt }) => doubt)?.doubt ?? labelDoubt(event, state, policy), {
    event: item.head ? { ...event, item: { ...item, head: { ...item.head, sha } } } : event,
    later,
    changes: reports.flatMap(({ changes = [] }) => changes),
    unverifiable: shown.isCutOff || reports.some(({ unverifiable }) => unverifiable),
  });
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
