// Hears the phrases of comment rules in whichever texts an event brings.
import type { Event } from "./event.ts";
import { KINDS, type PhrasePlace } from "./kinds.ts";
import { hear, type Mention, type NearMiss } from "./phrase.ts";
import type { Refusal } from "./reasons.ts";
import type { Rule } from "./rule.ts";

export interface Heard {
  mentions: Mention[];
  /** Some of its texts have yet to be read, and may have any phrase. */
  unread?: boolean;
  nearMiss?: Refusal;
}

/** GitHub's own limit. GitLab allows a million characters, which would let a stranger hold the thread for a second. */
const LONGEST_READ = 65_536;

const NEAR_MISSES: Record<NearMiss, Refusal> = {
  "quoted": "phrase-quoted",
  "in-code": "phrase-in-code",
  "in-email": "phrase-in-email",
  "in-longer-name": "phrase-in-longer-name",
  "misspelt": "phrase-misspelt",
};

const TEXTS: Record<PhrasePlace, (event: Event) => (string | null | undefined)[]> = {
  comment: ({ comment }) => [comment?.body],
  body: ({ item }) => [item.body],
  review: ({ review }) => [review?.body, ...review?.comments?.map(({ body }) => body) ?? []],
};

export function listen(event: Event, rules: Rule[]): Heard {
  const place = KINDS[event.kind].text;
  const phrases = rules.map(({ on }) => on.phrase).filter((phrase) => phrase !== undefined);
  if (!place || !phrases.length) return { mentions: [] };
  const texts = TEXTS[place](event).filter((text) => typeof text === "string");
  const hearings = texts.map((text) => hear(text.slice(0, LONGEST_READ), phrases));
  const isCut = texts.some((text) => text.length > LONGEST_READ);
  const mentions = hearings.flatMap((hearing) => hearing.mentions);
  const nearMiss = hearings.find((hearing) => hearing.nearMiss)?.nearMiss;
  return {
    mentions,
    unread: place === "review" && event.partial && !event.review?.comments,
    nearMiss: isCut ? "text-too-long" : nearMiss && NEAR_MISSES[nearMiss],
  };
}
