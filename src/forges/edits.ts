// Editing a phrase into one's own recent comment is asking. Any other edit is not.
import type { Actor } from "../gate/event.ts";
import { hear } from "../gate/phrase.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Policy } from "../gate/rule.ts";
import { HOUR } from "../system/clock.ts";

/** How long a comment stays recent. */
export const EDIT_WINDOW = HOUR;

export const phrasesOf = ({ rules }: Policy, forge: string): string[] =>
  rules.filter(({ dialect }) => dialect.name === forge).flatMap(({ on }) => on.phrase ?? []);

/** Whether one of `phrases` is heard in `after` that is not heard in `before`. */
export function addsPhrase(before: string, after: string, phrases: string[]): boolean {
  const { mentions } = hear(after, phrases);
  if (!mentions.length) return false;
  const earlier = new Set(hear(before, phrases).mentions.map(({ phrase }) => phrase));
  return mentions.some(({ phrase }) => !earlier.has(phrase));
}

interface Act {
  at: number;
  by?: Actor | null;
}

/** Why `edit` cannot ask for anything, if it cannot. */
export function objectionToEdit(posting: Act, edit: Act): Refusal | undefined {
  if (!edit.by || edit.by.id !== posting.by?.id) return "edited-by-other";
  return edit.at - posting.at > EDIT_WINDOW ? "edited-too-late" : undefined;
}
