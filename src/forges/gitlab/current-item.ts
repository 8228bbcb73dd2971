import type { Item } from "../../gate/event.ts";
import type { CurrentItem, ItemAddress } from "../current-item.ts";
import { unlessStatus } from "../http.ts";
import type { Rest } from "../rest.ts";
import { itemPath, ItemRow, Project, stateOf } from "./rows.ts";

export async function readItem(
  api: Rest,
  host: string,
  { repo: name, number, mark }: ItemAddress,
): Promise<CurrentItem | undefined> {
  const projectCalled = (
    idOrPath: string | number,
  ): Promise<{ id: number; path_with_namespace: string } | undefined> =>
    unlessStatus(api.json(`/projects/${encodeURIComponent(idOrPath)}`, Project), 404);
  const project = await projectCalled(name);
  if (!project) return undefined;
  const repo = { host, id: String(project.id), name: project.path_with_namespace };
  const type = mark === "!" ? "pull_request" : "issue";
  const row = await unlessStatus(api.json(itemPath(repo.id, { type, number }), ItemRow), 404);
  if (!row) return undefined;

  const { title, description: body, labels, author, source_branch: head, target_branch: base } = row;
  const item: Item = { type, number, title, body, labels, author };
  if (head && base) {
    const isOwn = row.source_project_id === project.id;
    // A private or deleted fork stays nameless.
    const source = isOwn
      ? project
      : row.source_project_id
      ? await projectCalled(row.source_project_id)
      : undefined;
    item.draft = !!row.draft;
    item.ownBranch = isOwn ? head : null;
    item.head = { ref: head, sha: row.sha ?? undefined, repo: source?.path_with_namespace };
    item.base = { ref: base };
  }
  return { item, state: stateOf(row), places: [{ repo, extra: { projectId: project.id } }] };
}
