// A job carries what was approved: state that was read later must not have been changed by a stranger.
import type { Case } from "./decide.ts";
import type { Actor } from "./event.ts";
import type { Edit } from "./confirmation.ts";
import type { Need, Waivers } from "./facts.ts";
import { listsBot, type Match, rulesOf } from "./match.ts";
import { unlessWriter } from "./people.ts";
import type { Verdict } from "./verdict.ts";

export function checkChanges({ event, facts }: Case, match: Match): Verdict | Need | undefined {
  const { confirmation: { changes = [], unverifiable } = {}, ownIds, waived } = facts;
  const { rule } = match;
  const held: Verdict = { kind: "hold", reason: "changed", rule };
  // Here the body is the request itself, and a program's words in it must not pass for its author's.
  const asksInBody = event.kind === "opened" && match.opens !== undefined;

  for (const { by, of } of unapproved(changes, waived)) {
    const mayHaveAsked = asksInBody && of === "text" && by?.id !== event.actor?.id;
    // Any writer can edit a body, and so could ask in the name of one whom the rule lists.
    if (mayHaveAsked && rulesOf(match).some(({ on }) => on.actors)) return held;
    const isOwn = (actor: Actor | null): boolean => !!actor && ownIds.includes(actor.id) && !mayHaveAsked;
    // Only those who may write can install an App, and what it adds to their own item is theirs.
    const byApp = by?.bot && of === "text" && !mayHaveAsked && !listsBot(rule, by);
    const answerable = byApp ? event.item.author ?? by : by;
    if (isOwn(by) || isOwn(answerable)) continue;
    const objection = unlessWriter(answerable, match, facts, held);
    if (objection) return objection;
  }
  const unwaived = unverifiable && waived.holds.unverifiable === undefined;
  return unwaived ? { kind: "hold", reason: "unverifiable", rule } : undefined;
}

/** A release approves the changes that the operator was shown, and none made since. */
function unapproved(changes: Edit[], { holds, changes: shown }: Waivers): Edit[] {
  if (holds.changed === undefined || !shown) return changes;
  const wasShown = ({ at }: Edit, place: number): boolean => place < shown.count && at <= shown.until;
  return changes.toSorted((a, b) => a.at - b.at).filter((change, place) => !wasShown(change, place));
}
