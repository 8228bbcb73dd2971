import type { Confirmation } from "../../../gate/confirmation.ts";
import type { Event } from "../../../gate/event.ts";
import { headsBefore } from "../../heads.ts";
import { unlessDenied } from "../../hooks.ts";
import { readableRows } from "../../odd-rows.ts";
import type { Rest } from "../../rest.ts";
import { itemPath, Version } from "../rows.ts";

/** A push's delivery names only the head just before it. The merge request's versions have the older ones. */
export async function confirmPush(api: Rest, event: Event): Promise<Confirmation> {
  const { repo, item, earlierHeads: delivered = [] } = event;
  const path = `${itemPath(repo.id, item)}/versions?per_page=100`;
  const versions = await unlessDenied(api.json(path, readableRows(Version))) ?? [];
  const heads = versions.toSorted((a, b) => a.id - b.id).map((version) => version.head_commit_sha);
  // The versions may not have this push yet.
  const sha = item.head?.sha ?? "";
  const older = heads.includes(sha)
    ? headsBefore(sha, heads)
    : delivered.flatMap((one) => headsBefore(one, heads));
  return { event: { ...event, partial: undefined, earlierHeads: [...new Set([...older, ...delivered])] } };
}
