// Who may take a request back.
import { hasName } from "../system/text.ts";
import type { Actor, Item } from "./event.ts";
import { type Facts, hasWriteAccess, type Need } from "./facts.ts";
import type { Policy } from "./rule.ts";

/**
 * Whether a close or a label's removal by `actor` withdraws anything. The forge lets few people do either, and
 * all of them count but the agent, and an item's author who has no write access. `null` is a deleted account.
 */
export function mayWithdraw(
  actor: Actor | null | undefined,
  { author }: Item,
  { self }: Policy,
  facts: Facts,
): boolean | Need {
  // An item whose author is deleted too may have been closed by them.
  if (!actor) return author !== null;
  if (Array.isArray(self) && hasName(self, actor.login)) return false;
  if (self === "credential") {
    if (!facts.ownIds) return { kind: "need", fact: "ownIds" };
    if (facts.ownIds.includes(actor.id)) return false;
  }
  if (actor.id !== author?.id) return true;
  return hasWriteAccess(actor, facts);
}
