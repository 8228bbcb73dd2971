import type { Event } from "../../../gate/event.ts";
import { REMEMBERED } from "../../../gate/facts.ts";
import { HOUR, SECOND } from "../../../system/clock.ts";
import { eachRow } from "../../odd-rows.ts";
import { countsFrom, type Cursor, listFeed } from "../../polling/cursor.ts";
import type { Feed, FeedResult } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { ids, Pull, pullItem } from "../rows.ts";
import { noneIfGone, type Polled, polled, readGitHubList } from "./feed.ts";
import type { GitHubRepoState } from "./state.ts";
import { isWanted } from "./topics.ts";

/** Nothing promises that a push or a review moves `updated_at`, so this often everything is read anyway. */
export const DEEP_SWEEP = 5.5 * HOUR;

const Rows = eachRow(Pull);

/** Opened pull requests and new head commits, from comparing the open ones with the last look. */
export function pullsFeed(api: GitHubApi): Feed<GitHubRepoState> {
  const list = listFeed<GitHubRepoState>("pulls", async (repo, cursor, topics) => {
    const result = await readPulls(api, repo, cursor);
    return { ...result, events: result.events.filter((event) => isWanted(event, topics)) };
  });
  return {
    ...list,
    arm(state, floor) {
      list.arm(state, floor);
      Object.assign(state, { pulls: {}, pullsPass: undefined, pullsListedAt: undefined });
    },
    // The first look is what later heads are compared with.
    isDue: (state) => state.pullsListedAt === undefined,
  };
}

async function readPulls(
  api: GitHubApi,
  repo: Polled,
  before: Cursor,
): Promise<FeedResult & { cursor: Cursor }> {
  const { state } = repo;
  const now = api.limits.now();
  const overdue = state.pullsListedAt === undefined ||
    (now - state.pullsListedAt > DEEP_SWEEP && api.limits.spare);
  const pass = state.pullsPass ?? { started: now, whole: overdue };
  const { rows, cursor, ended, notModified, skipped, error } = await readGitHubList(api, {
    path: `/repositories/${repo.id}/pulls?state=open&sort=updated&direction=desc&per_page=100`,
    rows: Rows,
    id: (pull) => `${pull.number} ${pull.updated_at}`,
    time: (pull) => pull.updated_at,
    size: (pull) => pull.body?.length ?? 0,
    whole: pass.whole,
  }, before);
  state.name = rows.at(-1)?.base.repo?.full_name ?? state.name;

  const events: Event[] = [];
  for (const pull of rows) {
    events.push(...differences(api, repo, pull, before.floor, countsFrom(before)));
    const { number, updated_at: updated, head: { sha } } = pull;
    const known = state.pulls[number];
    const headSeenAt = known?.sha === sha ? known.headSeenAt ?? known.listedAt : api.limits.now();
    state.pulls[number] = { ...known, sha, headSeenAt, updated, listedAt: now };
  }
  state.pullsPass = cursor.resume ? pass : undefined;
  if (pass.whole && !cursor.resume) state.pullsListedAt = pass.started;
  // One that could not be read is not thereby closed.
  if (ended && !skipped) {
    for (const [number, { listedAt }] of Object.entries(state.pulls)) {
      if (listedAt < pass.started) delete state.pulls[number];
    }
  }
  return { events, cursor, notModified, skipped, error };
}

/** The opening and the last push of a pull request that has left the list of open ones. */
export async function readClosedPull(
  api: GitHubApi,
  repo: Polled,
  number: number,
  closedAt: number,
): Promise<Event[]> {
  const cursor = repo.state.cursors.pulls;
  if (!cursor) return [];
  // Its head has not moved since the close, whatever else has.
  const asClosed = (pull: Pull): Pull => ({ ...pull, updated_at: Math.min(pull.updated_at, closedAt) });
  // It may have opened and closed between two reads, so the cursor cannot tell whether it is new.
  const earliestRemembered = Math.max(cursor.floor + SECOND, api.limits.now() - REMEMBERED);
  const newFrom = Math.min(countsFrom(cursor), earliestRemembered);
  return await api.json(`/repositories/${repo.id}/pulls/${number}`, Pull, { paced: true })
    .then((pull) => [...differences(api, repo, asClosed(pull), cursor.floor, newFrom)], noneIfGone);
}

/** Watching began at `floor`. A pull request that is not known yet is new if it was opened from `newFrom` on. */
function* differences(
  api: GitHubApi,
  repo: Polled,
  pull: Pull,
  floor: number,
  newFrom: number,
): Generator<Event> {
  const { number, created_at, updated_at, head: { sha, ref, repo: headRepo } } = pull;
  const known = repo.state.pulls[number];
  const quietSinceBefore = repo.state.pullsListedAt === undefined && updated_at < newFrom;
  if (known ? known.sha === sha : quietSinceBefore) return;

  const item = { ...pullItem(pull), labels: undefined, draft: undefined };
  const push = ids.pull(repo.id, number, sha);
  if (!known && created_at >= newFrom) {
    const id = ids.pull(repo.id, number, "opened");
    // This head need not be the one it was opened with, so it is no clue.
    yield polled(api, repo, { id, covers: push, kind: "opened", at: created_at, actor: pull.user, item });
  }
  // A head seen for the first time may be the one it was opened or closed with. The branch's activity tells.
  const notBefore = Math.max(created_at, floor, api.limits.now() - REMEMBERED);
  yield polled(api, repo, {
    id: push,
    kind: "pushed",
    presumed: known ? undefined : true,
    at: updated_at,
    item: { ...item, title: "", body: null },
    clues: { sha, push: { branch: headRepo ? { repoId: headRepo.id, ref } : undefined, notBefore } },
  });
}
