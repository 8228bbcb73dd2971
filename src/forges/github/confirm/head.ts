// What became of a pull request's head commit from an approval on.
import type { Event } from "../../../gate/event.ts";
import { ForgeError } from "../../forge.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import type { ItemState } from "./item-query.ts";
import type { Report } from "./item.ts";
import { NO_COMMIT, type Push, pushesTo } from "./pushes.ts";
import { isAsDelivered } from "./remark.ts";

/** `sha` is the head that the job is to carry. */
type HeadReport = Report & { sha?: string };

export async function readHead(api: GitHubApi, event: Event, state: ItemState): Promise<HeadReport> {
  const { headRefOid, headRepository, headRefName: ref, closedAt } = state;
  const sha = event.item.head?.sha ?? headRefOid;
  const isSettled = headRefOid === (event.clues as Clues).sha || (isAsDelivered(event) && event.item.head);
  // A closed pull request no longer follows its branch.
  const wasClosed = closedAt !== null && closedAt < event.at && sha === headRefOid;
  if (!headRefOid || isSettled || wasClosed) return { sha };

  const isEarlier = (push: Push): boolean => push.timestamp < event.at;
  const isUnmoved = sha === headRefOid && isUnmovedSince(event, state);
  if (!headRepository) return { sha, unverifiable: !isUnmoved };
  let pushes: Push[];
  try {
    pushes = await pushesTo(
      api,
      event,
      { repoId: headRepository.databaseId, ref },
      isEarlier,
    );
  } catch (error) {
    if (!(error instanceof ForgeError) || error.outlook === "transient") throw error;
    // Polling needs Contents: read for pushes in any case, and the hold says so.
    const lacksPermission = error.status === 403 && event.door === "poll";
    return { sha, unverifiable: !isUnmoved || lacksPermission };
  }

  const since = pushes.filter((push) => !isEarlier(push));
  if (isUnmoved && !pushes.length) return { sha };
  if (!accountsFor(pushes, since.length, headRefOid, sha)) {
    return { sha, unverifiable: true, doubt: "push-missing" };
  }
  const moves = since.filter(({ activity_type: type, timestamp }) =>
    type !== "branch_deletion" && !(type === "branch_creation" && timestamp <= state.createdAt)
  );
  if (isAsDelivered(event)) {
    const approved = approvedHead(event, moves) ?? moves[0]?.after ?? sha;
    // A branch that was made anew starts from no commit.
    return NO_COMMIT.test(approved ?? "") ? { sha, unverifiable: true } : { sha: approved };
  }
  return { sha, changes: moves.map((push) => ({ at: push.timestamp, by: push.actor, of: "head" })) };
}

/** Evidence other than the branch's activity, which may be missing for a fork and empty for an old branch. */
function isUnmovedSince({ at, clues }: Event, { headRepository, headRefOid, steps }: ItemState): boolean {
  // Only a force push can lead back to an earlier head.
  if (steps.nodes.some((step) => step.kind === "forcePushed" && step.at >= at)) return false;
  return (headRepository?.pushedAt ?? Infinity) < at || (clues as Clues).earlierHead === headRefOid;
}

/** Whether `pushes`, newest first, have both heads, and none is missing among the `recent` first. */
function accountsFor(pushes: Push[], recent: number, shownHead: string, carriedHead?: string): boolean {
  const shown = pushes.findIndex(({ after }) => after === shownHead);
  const carried = pushes.findIndex(({ after }) => after === carriedHead);
  // A view of the item from before the job's head may show a text from before the approval.
  if (shown < 0 || shown > carried) return false;
  // Each push starts from the one before, so a missing one leaves a break.
  return pushes.slice(0, recent).every((push, i) =>
    push.activity_type === "branch_creation" || push.before === pushes[i + 1]?.after
  );
}

/** The head before the first push that the requester cannot have seen. In their own second, they know of theirs. */
function approvedHead({ at, actor }: Event, moves: Push[]): string | undefined {
  return moves.findLast((push) => push.timestamp > at || push.actor?.id !== actor?.id)?.before;
}
