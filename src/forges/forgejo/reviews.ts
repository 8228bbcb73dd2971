import * as v from "valibot";
import type { Event } from "../../gate/event.ts";
import type { RequestOptions } from "../client.ts";
import { type SortedRows, sortedRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { type Act, actOf } from "./acts.ts";
import { inRepo, type RepoRef } from "./repos.ts";
import { Comment, ids } from "./rows.ts";
import type { Entry } from "./timeline.ts";

/** A submitted review's state: in the API, in a rule, and as its webhook's name. */
export const VERDICTS = [
  { shown: "APPROVED", state: "approved", event: "pull_request_approved" },
  { shown: "REQUEST_CHANGES", state: "changes_requested", event: "pull_request_rejected" },
  { shown: "COMMENT", state: "commented", event: "pull_request_comment" },
];
export type Verdict = typeof VERDICTS[number];

/** `state` is as the API shows it. */
export const verdictOf = (state: string): Verdict | undefined =>
  VERDICTS.find(({ shown }) => shown === state);

/** `verdict` is absent from a pending review, and from a request for one. */
export const Review = v.pipe(
  v.object({ id: Id, state: v.string(), comments_count: v.number() }),
  v.transform(({ id, state, comments_count }) => (
    { id, verdict: verdictOf(state), lineCount: comments_count }
  )),
);

const Line = v.object({
  ...Comment.entries,
  path: v.string(),
  position: v.nullish(v.number()),
  original_position: v.nullish(v.number()),
});
export type Line = v.InferOutput<typeof Line>;

/** A review's line comments, oldest first. Later answers in its threads are among them, whoever wrote those. */
export async function readLines(
  api: Rest,
  repo: RepoRef,
  number: number,
  review: { id: number; lineCount: number },
  options?: RequestOptions,
): Promise<SortedRows<Line>> {
  if (!review.lineCount) return { rows: [], odd: [] };
  const answer = await inRepo(api, repo, `/pulls/${number}/reviews/${review.id}/comments`, options);
  const { rows, odd } = answer.json(sortedRows(Line));
  return { rows: rows.sort((a, b) => a.id - b.id), odd };
}

export const isPartOf = (submission: Entry, line: Line): boolean =>
  line.id < submission.id && line.user?.id === submission.actor?.id;

/** The review that `entry` submitted. `edited` says that one of its texts has changed since. */
export function reviewAct(entry: Entry, verdict: Verdict, lines: Line[]): Act & { edited: boolean } {
  const { review: id = 0, body, at, updatedAt } = entry;
  const own = lines.filter((line) => isPartOf(entry, line));
  const comments = own.map(({ id, path, position, original_position, body }) => (
    { id, path, line: position || original_position || null, body }
  ));
  const review: Event["review"] = { id, state: verdict.state, body: body || null, comments };
  return {
    ...actOf(entry, "review", ids.review(id)),
    trigger: { event: verdict.event, action: "reviewed" },
    review,
    // A review without a summary has nowhere to show a reaction.
    anchor: body ? entry.id : comments[0]?.id,
    edited: updatedAt > at || own.some((line) => line.updated_at > at),
  };
}
