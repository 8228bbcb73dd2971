// Requests about one repository. Its routes go by name, and a name can change.
import type * as v from "valibot";
import type { Repo } from "../../gate/event.ts";
import type { RequestOptions } from "../client.ts";
import { ForgeError } from "../forge.ts";
import type { Answer } from "../http.ts";
import { type OddRow, sortedRows } from "../odd-rows.ts";
import type { Rest } from "../rest.ts";
import { Repository } from "./rows.ts";

export type RepoRef = Pick<Repo, "id" | "name">;

/** What a server gives at most, unless its settings say otherwise. */
export const PAGE_SIZE = 50;
export const MOST_PAGES = 100;

export const repoPath = (name: string): string =>
  `/repos/${name.split("/").map(encodeURIComponent).join("/")}`;

export const readRepo = (
  api: Rest,
  id: string,
  options?: RequestOptions,
): Promise<v.InferOutput<typeof Repository>> => api.json(`/repositories/${id}`, Repository, options);

/** A repository that has moved is found again by its id. */
export async function inRepo(
  api: Rest,
  repo: RepoRef,
  path: string,
  options: RequestOptions = {},
): Promise<Answer> {
  const answer = await api.send(repoPath(repo.name) + path, options);
  if (!answer.headers.has("location")) return answer;
  const { full_name } = await readRepo(api, repo.id, { paced: options.paced });
  return await api.send(repoPath(full_name) + path, options);
}

/**
 * A list that has a count and no links. Unless a page is named, older servers give all of it at once.
 * `onOdd` is told of the rows that are left out because they cannot be read.
 */
export async function readCounted<Row extends { id: number }>(
  ask: (paging: string) => Promise<Answer>,
  schema: v.GenericSchema<unknown, Row>,
  onOdd?: (odd: OddRow[]) => void,
): Promise<Row[]> {
  const first = await ask(`limit=${PAGE_SIZE}`);
  const total = Number(first.headers.get("x-total-count"));
  const firstPage = first.json(sortedRows(schema));
  onOdd?.(firstPage.odd);
  const rows = new Map(firstPage.rows.map((row) => [row.id, row]));
  for (let page = 2; rows.size < total; page++) {
    if (page > MOST_PAGES) throw new ForgeError(`a list has more than ${MOST_PAGES} pages`, "never");
    const { rows: found, odd } = (await ask(`limit=${PAGE_SIZE}&page=${page}`)).json(sortedRows(schema));
    // The count includes rows that are hidden, such as other people's pending reviews.
    if (!found.length && !odd.length) break;
    onOdd?.(odd);
    for (const row of found) rows.set(row.id, row);
  }
  return [...rows.values()];
}

/** The answer about the repository that has, or had, this name. */
export async function findRepo(api: Rest, name: string, options?: RequestOptions): Promise<Answer> {
  const answer = await api.send(repoPath(name), options);
  const moved = /\/repos\/[^/?]+\/[^/?]+$/.exec(answer.headers.get("location") ?? "");
  return moved ? await api.send(moved[0], options) : answer;
}
