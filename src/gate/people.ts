// Who may ask.
import { hasName } from "../system/text.ts";
import type { Case } from "./decide.ts";
import type { Actor } from "./event.ts";
import { type Facts, hasWriteAccess, type Need } from "./facts.ts";
import { KINDS } from "./kinds.ts";
import { isCalled, listsBot, type Match, rulesOf } from "./match.ts";
import type { Refusal } from "./reasons.ts";

type Objection = Refusal | Need | undefined;

/** Why the people behind an event may not use `match`. A partial event may not name them yet. */
export function checkPeople(matter: Case, match: Match): Objection {
  const { actor, door } = matter.event;
  // Whoever can write to the store is an operator, and has read the item.
  if (door === "command") return undefined;
  if (!actor) return checkAuthor(matter, match);
  return checkSelf(matter, match, actor) ?? checkAuthor(matter, match) ??
    unlessWriter(actor, match, matter.facts, KINDS[matter.event.kind].notAWriter) ??
    checkListed(actor, match, matter.facts);
}

/** `otherwise`, unless `actor` has write access or is a bot that the rules list. `null` is a deleted account. */
export function unlessWriter<T>(
  actor: Actor | null,
  match: Match,
  facts: Facts,
  otherwise: T,
): T | Need | undefined {
  if (!actor) return otherwise;
  if (rulesOf(match).every((rule) => listsBot(rule, actor))) return undefined;
  const writes = hasWriteAccess(actor, facts);
  if (typeof writes === "object") return writes;
  return writes ? undefined : otherwise;
}

function checkSelf(
  { policy: { self }, facts: { ownIds, ledger } }: Case,
  { opens }: Match,
  actor: Actor,
): Objection {
  if (ledger.isAgentsWork && ownIds.includes(actor.id)) return "self";
  if (Array.isArray(self)) return hasName(self, actor.login) ? "self" : undefined;
  if (!ownIds.includes(actor.id)) return undefined;
  if (self === "credential") return "self";
  // The agent shares this account, and its answers tell people what to type.
  return opens === false ? "self-mention" : undefined;
}

function checkAuthor({ event: { kind, item }, facts }: Case, match: Match): Objection {
  const { author } = item;
  if (author === undefined || item.type !== "pull_request" || !KINDS[kind].checksAuthor) return undefined;
  // A rule's own label approves anybody's pull request, whatever else the event did.
  if (match.label) return undefined;
  // An App has no role to look up, yet a writer's push to the App's own pull request is a request.
  if (author && facts.ownIds.includes(author.id)) return undefined;
  return unlessWriter(author, match, facts, "pr-author-not-allowed" as const);
}

/** `on.actors`, which comes after the write check and so can only narrow it. */
function checkListed(actor: Actor, match: Match, { teams }: Facts): Objection {
  for (const { on: { actors } } of rulesOf(match)) {
    if (!actors || actors.some((name) => isCalled(actor, name))) continue;
    const team = actors.find((name) => name.includes("/") && teams.get(name) !== false);
    if (!team) return "actor-not-listed";
    if (!teams.has(team)) return { kind: "need", fact: "team", actor, team };
  }
}
