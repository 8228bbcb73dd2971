// A repository's one feed: the list of items that have moved, and then the timeline of each.
import pLimit from "p-limit";
import * as v from "valibot";
import type { Event } from "../../../gate/event.ts";
import { isoSecond, SECOND } from "../../../system/clock.ts";
import { ForgeError, Unavailable } from "../../forge.ts";
import { hasStatus } from "../../http.ts";
import { mayBeSince } from "../../odd-rows.ts";
import { type Cursor, listFeed, type ListRead, OVERLAP, readList } from "../../polling/cursor.ts";
import type { Feed } from "../../polling/source.ts";
import { PACED, type Rest } from "../../rest.ts";
import { inRepo, PAGE_SIZE, readCounted, readRepo, repoPath } from "../repos.ts";
import { Comment } from "../rows.ts";
import { isRecentEdit, versionKey } from "./found.ts";
import { type ItemRead, readItem, type Visit } from "./item.ts";
import { ListedItem, ListedItems } from "./listed.ts";
import { emptyMemory, type ForgejoRepoState, type Memory, refOf } from "./state.ts";
import { noteOpenItems } from "./texts.ts";

export const FEED = "items";

/** `updated_at` has whole seconds, so an item is read again until a read is safely later than that. */
const SETTLES_IN = 10 * SECOND;
/** A longer backlog continues in the next cycle. */
const ITEMS_PER_READ = 500;
const ITEMS_AT_ONCE = 4;
/** After so many in a row it is the server that fails, not an item. */
const MOST_FAILURES = 4;

const ListedComment = v.object({ ...Comment.entries, issue_url: v.string(), pull_request_url: v.string() });

export function itemsFeed(api: Rest, host: string): Feed<ForgejoRepoState> {
  const list = listFeed<ForgejoRepoState>(FEED, async (repo, before, topics) => {
    const visit: Visit = { api, host, repo, topics, floor: before.floor };
    const { state } = repo;
    const started = api.budget.nowIfAwake();
    if (state.editableUntil > before.readAt - SETTLES_IN) await stirEdited(visit, before.since);
    const { rows, fresh, cursor, skipped, error: listError } = await listMoved(visit, before, started);
    for (const { number } of fresh) state.stirred[number] ??= before.since;

    const { events, errors } = await readStirred(visit, rows, started);
    if (!errors.length) await noteOpenItems(api, repo).catch((error) => errors.push(error));
    const horizon = Object.values(state.stirred).reduce((a, b) => Math.min(a, b), cursor.since);
    state.handled = Object.fromEntries(Object.entries(state.handled).filter(([, at]) => at >= horizon));
    const error = errors.find((error) => error instanceof Unavailable) ?? errors[0] ?? listError;
    return { events, cursor, notModified: !fresh.length, skipped: skipped || visit.skipped, error };
  });
  return {
    ...list,
    arm(state, floor) {
      list.arm(state, floor);
      Object.assign(state, emptyMemory());
    },
    isDue: ({ stirred, nextTextsPage }) => !!nextTextsPage || Object.keys(stirred).length > 0,
  };
}

async function listMoved(
  { api, repo }: Visit,
  cursor: Cursor,
  started: number,
): Promise<ListRead<ListedItem>> {
  const { id, state } = repo;
  async function read(): Promise<ListRead<ListedItem>> {
    const path = `${repoPath(state.name)}/issues`;
    const listed = await readList(
      {
        path: `${path}?state=all&limit=${PAGE_SIZE}&since=${isoSecond(cursor.since)}`,
        // An unfinished pass may have begun under another name.
        pages: (target) => api.pages(path + target.slice(target.indexOf("?")), ListedItems, PACED),
        id: (row) => `${row.number} ${row.updated_at}`,
        time: (row) => row.updated_at,
        size: (row) => row.body?.length ?? 0,
        // Gitea sorts by creation only.
        whole: true,
      },
      cursor,
      started,
    );
    if (listed.rows.every(({ repository }) => String(repository.id) === id)) return listed;
    throw new ForgeError("its name has passed to another repository", "missing", 404);
  }

  return await read().catch(async (error) => {
    if (!hasStatus(error, 301, 307, 404)) throw error;
    const { full_name } = await readRepo(api, id, PACED);
    if (full_name === state.name) throw error;
    state.name = full_name;
    return await read();
  });
}

/** Editing a comment does not move its item. */
async function stirEdited(visit: Visit, since: number): Promise<void> {
  const { api, repo, floor } = visit;
  const { handled, stirred } = repo.state;
  const path = `/issues/comments?since=${isoSecond(since)}`;
  const comments = await readCounted(
    (paging) => inRepo(api, refOf(repo), `${path}&${paging}`, PACED),
    ListedComment,
    (odd) => visit.skipped ||= mayBeSince(since, odd),
  ).catch((error) => {
    // A flood of comments must not keep the items from being read.
    if (error instanceof ForgeError && error.outlook !== "transient") return [];
    throw error;
  });
  for (const comment of comments) {
    if (comment.created_at <= floor || !isRecentEdit(comment) || versionKey(comment) in handled) continue;
    const number = /\d+$/.exec(comment.issue_url || comment.pull_request_url)?.[0];
    if (number) stirred[number] ??= since;
  }
}

async function readStirred(
  visit: Visit,
  listed: ListedItem[],
  started: number,
): Promise<{ events: Event[]; errors: unknown[] }> {
  const rows = new Map(listed.map((row) => [String(row.number), row]));
  const { failedAt } = visit.repo.state;
  const errors: unknown[] = [];
  let failuresInARow = 0;
  const found = await pLimit(ITEMS_AT_ONCE).map(inTurn(visit.repo.state), async (number) => {
    if (failuresInARow >= MOST_FAILURES || errors.some((error) => error instanceof Unavailable)) return [];
    try {
      const events = await catchUp(visit, number, rows.get(number) ?? await findItem(visit, number), started);
      delete failedAt[number];
      failuresInARow = 0;
      return events;
    } catch (error) {
      errors.push(error);
      failedAt[number] = started;
      failuresInARow++;
      return [];
    }
  });
  return { events: found.flat(), errors };
}

/** The stirred items to read now, oldest first. Those that failed go last, so that they hold up no other. */
function inTurn({ stirred, failedAt }: Memory): string[] {
  return Object.keys(stirred)
    .sort((a, b) => (failedAt[a] ?? 0) - (failedAt[b] ?? 0) || stirred[a] - stirred[b])
    .slice(0, ITEMS_PER_READ);
}

/** Reads one stirred item, and forgets what is no longer needed of it. */
async function catchUp(
  visit: Visit,
  number: string,
  row: ListedItem | undefined,
  started: number,
): Promise<Event[]> {
  const { stirred, texts, lineCounts } = visit.repo.state;
  const { events, resumeFrom }: ItemRead = row ? await readItem(visit, row, stirred[number]) : { events: [] };
  if (resumeFrom !== undefined) {
    stirred[number] = resumeFrom;
  } else if (!row || started - row.updated_at > settlesIn(row, visit)) {
    delete stirred[number];
    if (row?.state !== "open") {
      delete texts[number];
      delete lineCounts[number];
    }
  }
  return events;
}

/** A push's entry is written late, and need not change `updated_at` if something else has happened in that second. */
const settlesIn = ({ type, state }: ListedItem, { topics }: Visit): number =>
  type === "pull_request" && state === "open" && topics.has("pull_request.pushed") ? OVERLAP : SETTLES_IN;

/** `undefined` once it is deleted. */
async function findItem({ api, repo }: Visit, number: string): Promise<ListedItem | undefined> {
  const answer = await inRepo(api, refOf(repo), `/issues/${number}`, PACED);
  return answer.status === 404 && answer.message ? undefined : answer.json(ListedItem);
}
