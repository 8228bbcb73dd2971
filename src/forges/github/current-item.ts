import * as v from "valibot";
import type { Repo } from "../../gate/event.ts";
import { repoPath } from "../addresses.ts";
import type { CurrentItem, ItemAddress } from "../current-item.ts";
import { ForgeError } from "../forge.ts";
import { Id } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import { Issue, issueItem, Pull, pullItem } from "./rows.ts";

const Repository = v.object({ id: Id, full_name: v.string() });
const STATE = { state: v.picklist(["open", "closed"]), merged_at: v.nullish(v.string()) };

/** `apiFor` gives the installation that has a repository, as any of them can see a public one. */
export async function readItem(
  own: GitHubApi,
  apiFor: (repo: Repo) => Promise<GitHubApi>,
  { repo: name, number }: ItemAddress,
): Promise<CurrentItem | undefined> {
  const named = await own.repository(repoPath(name));
  if (named.status === 404) return undefined;
  const { id, full_name } = named.json(Repository);
  const repo = { host: own.url.hostname, id: String(id), name: full_name };
  const api = await apiFor(repo);

  const answer = await api.send(`/repositories/${id}/issues/${number}`);
  // A deleted issue is "gone".
  if (answer.status === 404 || answer.status === 410) return undefined;
  if (answer.status === 301) throw new ForgeError("it has been transferred; give its new address", "never");
  const issue = answer.json(v.object({ ...Issue.entries, ...STATE }));
  if (!issue.pull_request) return { item: issueItem(issue), state: issue.state, places: [{ repo }] };
  const pull = await api.json(`/repositories/${id}/pulls/${number}`, v.object({ ...Pull.entries, ...STATE }));
  return { item: pullItem(pull), state: pull.merged_at ? "merged" : pull.state, places: [{ repo }] };
}
