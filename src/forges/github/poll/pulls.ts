import * as v from "valibot";
import { ids, Pull, pullItem } from "../rows.ts";
import type { Event } from "../../../gate/event.ts";
import { REMEMBERED } from "../../../intake/ledger.ts";
import { HOUR } from "../../../system/clock.ts";
import { countsFrom, type Cursor, listFeed } from "../../polling/cursor.ts";
import type { Feed, FeedResult } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import { type Polled, polled, readGitHubList } from "./feed.ts";
import type { GitHubRepoState } from "./state.ts";

/** Nothing promises that a push or a review moves `updated_at`, so this often everything is read anyway. */
export const DEEP_SWEEP = 5.5 * HOUR;

const Rows = v.array(Pull);

/** Opened pull requests and new head commits, from comparing the open ones with the last look. */
export function pullsFeed(api: GitHubApi): Feed<GitHubRepoState> {
  const list = listFeed<GitHubRepoState>("pulls", (source, cursor) => readPulls(api, source, cursor));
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
  source: Polled,
  before: Cursor,
): Promise<FeedResult & { cursor: Cursor }> {
  const { state } = source;
  const now = api.limits.now();
  const overdue = state.pullsListedAt === undefined ||
    (now - state.pullsListedAt > DEEP_SWEEP && api.limits.spare);
  const pass = state.pullsPass ?? { started: now, whole: overdue };
  const { rows, cursor, ended, notModified, error } = await readGitHubList(api, {
    path: `/repositories/${source.id}/pulls?state=open&sort=updated&direction=desc&per_page=100`,
    rows: Rows,
    id: (pull) => `${pull.number} ${pull.updated_at}`,
    time: (pull) => pull.updated_at,
    whole: pass.whole,
  }, before);
  state.name = rows.at(-1)?.base.repo?.full_name ?? state.name;

  const events = rows.flatMap((pull) => {
    const found = [...differences(api, source, pull, before)];
    const known = state.pulls[pull.number];
    state.pulls[pull.number] = { ...known, sha: pull.head.sha, updated: pull.updated_at, listedAt: now };
    return found;
  });
  state.pullsPass = cursor.resume ? pass : undefined;
  if (pass.whole && !cursor.resume) state.pullsListedAt = pass.started;
  if (ended) {
    for (const [number, { listedAt }] of Object.entries(state.pulls)) {
      if (listedAt < pass.started) delete state.pulls[number];
    }
  }
  return { events, cursor, notModified, error };
}

function* differences(api: GitHubApi, source: Polled, pull: Pull, cursor: Cursor): Generator<Event> {
  const { number, created_at, updated_at, head: { sha, ref, repo } } = pull;
  const known = source.state.pulls[number];
  const quietSinceBefore = source.state.pullsListedAt === undefined && updated_at < countsFrom(cursor);
  if (known ? known.sha === sha : quietSinceBefore) return;

  const item = { ...pullItem(pull), title: "", body: null, labels: undefined };
  const push = ids.pull(source.id, number, sha);
  if (!known && created_at >= countsFrom(cursor)) {
    const id = ids.pull(source.id, number, "opened");
    // This head need not be the one it was opened with, so it is no clue.
    yield polled(api, source, { id, covers: push, kind: "opened", at: created_at, actor: pull.user, item });
  }
  // A head seen for the first time may be the one it was opened or closed with. The branch's activity tells.
  const notBefore = Math.max(created_at, cursor.floor, api.limits.now() - REMEMBERED);
  yield polled(api, source, {
    id: push,
    kind: "pushed",
    presumed: known ? undefined : true,
    at: updated_at,
    item,
    clues: { sha, push: { branch: repo ? { repoId: repo.id, ref } : undefined, notBefore } },
  });
}
