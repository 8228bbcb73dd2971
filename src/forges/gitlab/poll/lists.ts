// Which items have changed. GitLab has no list of what was done to them.
import * as v from "valibot";
import type { ItemType } from "../../../gate/event.ts";
import { messageOf } from "../../../system/errors.ts";
import type { Log } from "../../../system/log.ts";
import { Unavailable } from "../../forge.ts";
import { hasStatus } from "../../http.ts";
import { eachRow } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import { countsFrom, type List, listFeed, OVERLAP, type Page, readList } from "../../polling/cursor.ts";
import type { Feed, Hint, Listed } from "../../polling/source.ts";
import { PACED, type Rest } from "../../rest.ts";
import { COLLECTIONS, THROTTLE } from "../rows.ts";
import type { ProjectState } from "./state.ts";

/** A group busier than this is no cheaper to read than its projects are. */
const MOST_HINT_PAGES = 20;

const Changed = v.object({ iid: Id, project_id: Id, updated_at: Time });
type Changed = v.InferOutput<typeof Changed>;

const quietFrom = ({ updated_at }: Changed): number => updated_at + THROTTLE;

/** The items under `owner` that may have changed from `since` on, newest first. */
const changedSince = (owner: string, list: string, since: number): string =>
  `${owner}/${list}?state=all&order_by=updated_at&sort=desc&per_page=100&updated_after=` +
  new Date(since - THROTTLE).toISOString();

export const changedItems = (api: Rest, type: ItemType): Feed<ProjectState> =>
  listFeed(COLLECTIONS[type], async ({ id, state }, cursor) => {
    const started = api.budget.nowIfAwake();
    const list: List<Changed> = {
      path: changedSince(`/projects/${id}`, COLLECTIONS[type], cursor.since),
      pages: (target) => pagesOf(api, id, type, target),
      id: (row) => `${row.iid}@${row.updated_at}`,
      time: quietFrom,
    };
    const { fresh, ...read } = await readList(list, cursor, started);
    // Whatever is older was handled when it was new, or else is a copy.
    const caughtUp = cursor.unfinished ? 0 : cursor.readAt - OVERLAP - THROTTLE;
    const since = Math.max(cursor.since, caughtUp);
    const stirred = state.stirred[type];
    for (const row of fresh) {
      const known = stirred[row.iid] ?? { since, seen: {}, countsFrom: countsFrom(cursor) };
      stirred[row.iid] = { ...known, quietFrom: quietFrom(row), readAt: undefined };
    }
    return { events: [], cursor: read.cursor, skipped: read.skipped, error: read.error };
  });

/** A project whose issues or merge requests are switched off refuses to list them, and has none. */
async function* pagesOf(
  api: Rest,
  project: string,
  type: ItemType,
  target: string,
): AsyncGenerator<Page<Changed>> {
  try {
    yield* api.pages(target, eachRow(Changed), PACED);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const features = await api.json(`/projects/${project}`, v.looseObject({}), PACED);
    if (features[`${COLLECTIONS[type]}_enabled`] !== false) throw error;
    yield { rows: [] };
  }
}

/** A top-level group's two lists span all the projects under it. A user's projects have no such lists. */
export async function readHints(
  api: Rest,
  repos: Listed[],
  since: number,
  log: Log,
): Promise<Map<string, Hint>> {
  const hints = new Map<string, Hint>();
  const byGroup = Map.groupBy(repos, ({ name }) => name.split("/")[0].toLowerCase());
  const worthAsking = [...byGroup].filter(([, projects]) => projects.length > 1);
  await Promise.all(worthAsking.map(async ([group, projects]) => {
    const moved = await movedIn(api, group, since).catch((error) => {
      if (error instanceof Unavailable) throw error;
      if (!hasStatus(error, 404)) log.warn("poll_hint_failed", { group, reason: messageOf(error) });
    });
    for (const { name, ids } of projects) {
      if (moved && ids) hints.set(name, { movedAt: moved.get(ids.id) ?? {} });
    }
  }));
  return hints;
}

/** By project id; `undefined` if there is too much to read, or a row does not say. */
async function movedIn(
  api: Rest,
  group: string,
  since: number,
): Promise<Map<string, Hint["movedAt"]> | undefined> {
  const moved = new Map<string, Hint["movedAt"]>();
  for (const list of Object.values(COLLECTIONS)) {
    let pages = 0;
    const path = changedSince(`/groups/${encodeURIComponent(group)}`, list, since);
    for await (const { rows, odd, next } of api.pages(path, eachRow(Changed), PACED)) {
      if (odd?.length || (++pages === MOST_HINT_PAGES && next)) return undefined;
      for (const row of rows) moved.getOrInsert(String(row.project_id), {})[list] ??= quietFrom(row);
    }
  }
  return moved;
}
