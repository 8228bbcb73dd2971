import { accountOf, type Caller, canPush, isGranted } from "../credentials.ts";
import type { View } from "../model/history.ts";
import type { Item } from "../model/item.ts";
import { type Call, Refusal } from "./reply.ts";

export const notAccessible = ({ installation }: Caller) =>
  `Resource not accessible by ${installation ? "integration" : "personal access token"}`;

/** Why GitHub would refuse the write. On a pull request, Issues: write is not enough, whatever the path. */
export function obstacle(caller: Caller, view: View, item: Item, what: "reaction" | "comment") {
  const { repo } = item;
  const permitted = isGranted(caller, view, item.isPull ? "pull_requests" : "issues", "write");
  if (!permitted || (caller.installation && !canPush(caller, repo, view))) return notAccessible(caller);
  if (repo.history.latest.archived) return "Repository was archived so is read-only.";
  if (item.locked && (what === "reaction" || !canPush(caller, repo, view))) return "Issue is locked.";
}

/** The account that writes, unless it may not. */
export function writer({ caller, view }: Call, item: Item, what: "reaction" | "comment") {
  const message = obstacle(caller, view, item, what);
  if (message) throw new Refusal(403, message);
  return accountOf(caller, view);
}
