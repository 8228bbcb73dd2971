// Which of many repositories have moved, from the search for issues that spans them.
import pLimit from "p-limit";
import * as v from "valibot";
import { isoSecond } from "../../../system/clock.ts";
import { unlessStatus } from "../../http.ts";
import { eachRow } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import type { Hint, Listed } from "../../polling/source.ts";
import { PACED, type Rest } from "../../rest.ts";
import { PAGE_SIZE } from "../repos.ts";
import { FEED } from "./feed.ts";

/** With more owners than this, one search of the whole server stands in for one search each. */
const MOST_OWNERS = 50;
const OWNERS_AT_ONCE = 8;
/** A search of a few pages is worth its while even for one repository. */
const LEAST_PAGES = 3;

const Rows = eachRow(v.object({ updated_at: Time, repository: v.object({ id: Id }) }));

/** `nameNow` gives the name of a repository that may have moved to another owner. */
export async function readHints(
  api: Rest,
  repos: Listed[],
  since: number,
  nameNow: (repo: Listed) => string,
): Promise<Map<string, Hint>> {
  const resolved = repos.filter(({ ids }) => ids);
  const byOwner = Map.groupBy(resolved, (repo) => nameNow(repo).split("/")[0].toLowerCase());
  const searches = byOwner.size > MOST_OWNERS ? new Map([["", resolved]]) : byOwner;
  const hints = new Map<string, Hint>();
  await pLimit(OWNERS_AT_ONCE).map([...searches], async ([owner, covered]) => {
    // An owner who is gone is a 400.
    const moved = await unlessStatus(search(api, owner, since, Math.max(covered.length, LEAST_PAGES)), 400);
    if (!moved) return;
    for (const { name, ids } of covered) {
      const at = moved.get(Number(ids?.id));
      hints.set(name, { movedAt: at === undefined ? {} : { [FEED]: at } });
    }
  });
  return hints;
}

/** When each repository last moved, by id. `undefined` if reading them would cost less, or a row does not say. */
async function search(
  api: Rest,
  owner: string,
  since: number,
  mostPages: number,
): Promise<Map<number, number> | undefined> {
  const query = new URLSearchParams({ state: "all", limit: String(PAGE_SIZE), since: isoSecond(since) });
  if (owner) query.set("owner", owner);
  const moved = new Map<number, number>();
  let pages = 0;
  for await (const { rows, odd, next } of api.pages(`/repos/issues/search?${query}`, Rows, PACED)) {
    if (odd?.length) return undefined;
    for (const { updated_at, repository: { id } } of rows) {
      moved.set(id, Math.max(updated_at, moved.get(id) ?? 0));
    }
    if (next && ++pages === mostPages) return undefined;
  }
  return moved;
}
