import * as v from "valibot";
import type { CurrentItem, ItemAddress } from "../current-item.ts";
import type { Rest } from "../rest.ts";
import { findRepo, inRepo } from "./repos.ts";
import { Issue, itemOf, Pull, Repository } from "./rows.ts";

const AnyItem = v.object({ ...Issue.entries, pull_request: v.nullish(v.object({})) });
const WholePull = v.object({ ...Pull.entries, merged: v.nullish(v.boolean()) });

export async function readItem(
  api: Rest,
  host: string,
  { repo: name, number }: ItemAddress,
): Promise<CurrentItem | undefined> {
  const named = await findRepo(api, name);
  if (named.status === 404) return undefined;
  const { id, full_name } = named.json(Repository);
  const repo = { host, id: String(id), name: full_name };

  const answer = await inRepo(api, repo, `/issues/${number}`);
  if (answer.status === 404) return undefined;
  const issue = answer.json(AnyItem);
  const pull = issue.pull_request ? (await inRepo(api, repo, `/pulls/${number}`)).json(WholePull) : undefined;
  const row = pull ?? issue;
  const state = pull?.merged ? "merged" : row.state === "open" ? "open" : "closed";
  return { item: itemOf(row, repo), state, places: [{ repo }] };
}
