import * as v from "valibot";
import { sameName } from "../../system/text.ts";
import type { CurrentItem, ItemAddress } from "../current-item.ts";
import { unlessStatus } from "../http.ts";
import { type AzureApi, versioned } from "./api.ts";
import { listOf, Repository } from "./rows.ts";
import { aboutPull, Pull } from "./webhook/pulls.ts";
import { itemOf, placeIn, Revision } from "./webhook/work-items.ts";

const WorkItem = v.intersect([
  Revision,
  v.object({ fields: v.object({ "System.State": v.string(), "System.WorkItemType": v.string() }) }),
]);
const States = listOf(v.object({ name: v.string(), category: v.string() }));
/** A process can name its states as it likes, and puts each in one of Azure's categories. */
const CLOSED_CATEGORIES = ["Completed", "Removed"];

/** A work item may be addressed by its project alone, or by a repository in it. */
export async function readItem(
  api: AzureApi,
  host: string,
  { repo, number, mark }: ItemAddress,
): Promise<CurrentItem | undefined> {
  const [project, name] = repo.split("/");
  const listing = versioned(`/${encodeURIComponent(project)}/_apis/git/repositories`);
  const all = await unlessStatus(api.org.json(listing, listOf(Repository)), 404) ?? [];
  const repositories = all.filter((repository) => !name || sameName(repository.name, name));
  if (!repositories.length) return undefined;
  if (mark !== "!") return await readWorkItem(api, host, repositories, number);
  return name ? await readPull(api, host, repositories[0], number) : undefined;
}

type Repository = v.InferOutput<typeof Repository>;

async function readPull(
  { org }: AzureApi,
  host: string,
  { id, project }: Repository,
  number: number,
): Promise<CurrentItem | undefined> {
  const path = `/${project.id}/_apis/git/repositories/${id}/pullRequests/${number}`;
  const pull = await unlessStatus(org.json(versioned(path), Pull), 404);
  if (pull?.repository.id !== id) return undefined;
  const { item, ...place } = aboutPull(pull, host);
  const state = pull.status === "active" ? "open" : pull.status === "completed" ? "merged" : "closed";
  return { item, state, places: [place] };
}

async function readWorkItem(
  { org }: AzureApi,
  host: string,
  repositories: Repository[],
  number: number,
): Promise<CurrentItem | undefined> {
  const [{ project }] = repositories;
  const row = await unlessStatus(org.json(versioned(`/_apis/wit/workItems/${number}`), WorkItem), 404);
  // Work items are numbered across the organisation.
  if (!row || !sameName(row.fields["System.TeamProject"], project.name)) return undefined;
  const type = encodeURIComponent(row.fields["System.WorkItemType"]);
  const states = await org.json(
    versioned(`/${project.id}/_apis/wit/workitemtypes/${type}/states`, { "api-version": "6.0-preview.1" }),
    States,
  );
  const category = states.find(({ name }) => name === row.fields["System.State"])?.category ?? "";
  return {
    item: { ...itemOf(row), author: row.fields["System.CreatedBy"] },
    state: CLOSED_CATEGORIES.includes(category) ? "closed" : "open",
    places: repositories.map(({ name }) => placeIn(host, project, name)),
  };
}
