// The next call that brings the forge closer to showing where a request stands.
import type { Feedback, Reaction } from "../forges/feedback.ts";
import { ForgeError, Unavailable } from "../forges/forge.ts";
import type { Request } from "../history/decision.ts";
import { DAY, MINUTE } from "../system/clock.ts";
import { digest } from "../system/text.ts";
import { markerOf } from "./comment.ts";
import type { WantedReactions } from "./reactions.ts";
import type { RequestStatus } from "./request-status.ts";

/** One call to the forge. What it may have done is stored first, so that a crash at any point is safe. */
export interface FeedbackStep<Shown> {
  /** What to store before the call. */
  during: Shown;
  /** Makes the call, and gives what to store after it. */
  take(forge: Feedback): Promise<Shown>;
  /** What to store if the call fails, when that is known better than `during`. */
  ifFails?(error: unknown): Shown | undefined;
}

export interface ShownReactions {
  /** `unsure` while a call is adding or removing it. */
  reactions: Partial<Record<Reaction, "there" | "unsure">>;
  /** Of the latest line that they show. An older view of the history changes nothing. */
  seq: number;
}

export interface ShownComment {
  id?: string;
  /** A post began then, on the forge's clock, and nobody knows yet whether it arrived. */
  postedAt?: number;
  /** Of its text, when that is known. */
  digest?: string;
  /** Of the status that it shows. */
  seq?: number;
}

export const itemKey = ({ forge, repo, type, number }: Request): string =>
  `${forge}:${repo.host}:${repo.id}:${type}:${number}`;

/** Where the reactions of a request go. */
export const reactionPlaceOf = (request: Request): string =>
  itemKey(request) + JSON.stringify(request.anchor ?? null);

/** `comment` is the status comment, which is edited in place. */
export type Channel = "reactions" | "message" | "comment";

export function reactionStep(
  request: Request,
  { add, remove, seq }: WantedReactions,
  shown: ShownReactions = { reactions: {}, seq: 0 },
): FeedbackStep<ShownReactions> | undefined {
  if (shown.seq > seq) return undefined;
  const missing = add.find((name) => shown.reactions[name] !== "there");
  const reaction = missing ?? remove.find((name) => shown.reactions[name]);
  if (!reaction) return undefined;
  const marked = (mark?: "there" | "unsure"): ShownReactions => (
    { reactions: { ...shown.reactions, [reaction]: mark }, seq }
  );
  return {
    during: marked("unsure"),
    async take(forge) {
      await (missing ? forge.react(request, reaction) : forge.unreact(request, reaction));
      return marked(missing ? "there" : undefined);
    },
    ifFails: (error) => wasTurnedDown(error) ? shown : undefined,
  };
}

/** A post that got no answer may still be on its way, or be missing from the forge's reads, for this long. */
const POST_SETTLES = 5 * MINUTE;

/** The forge answered that it would not, so nothing has changed there. */
function wasTurnedDown(error: unknown): boolean {
  if (!(error instanceof ForgeError)) return false;
  const { outlook, status = 0 } = error;
  return error instanceof Unavailable || outlook === "never" || (status >= 400 && status < 500);
}

export function commentStep(
  { request, state, seq }: RequestStatus,
  text: string,
  now: () => number,
  shown: ShownComment = {},
): FeedbackStep<ShownComment> | undefined {
  const { id, postedAt } = shown;
  const wanted = { digest: digest(text), seq };
  if (id !== undefined) {
    if (shown.digest === wanted.digest || (shown.seq ?? 0) > seq) return undefined;
    return {
      during: { id },
      take: (forge) => forge.edit(request, id, text).then(() => ({ id, ...wanted })),
    };
  }
  if (postedAt !== undefined) return findStep(request, markerOf(request), now, { ...shown, postedAt });
  if (state === "released" || state === "dropped") return undefined;
  return {
    during: { postedAt: now(), ...wanted },
    take: async (forge) => ({ id: await forge.post(request, text), ...wanted }),
    ifFails: (error) => wasTurnedDown(error) ? {} : undefined,
  };
}

export function messageStep(
  request: Request,
  marker: string,
  write: () => string,
  now: () => number,
  { id, postedAt }: ShownComment = {},
): FeedbackStep<ShownComment> | undefined {
  if (id !== undefined) return undefined;
  if (postedAt !== undefined) return findStep(request, marker, now, { postedAt });
  let isPosting = false;
  return {
    during: { postedAt: now() },
    async take(forge) {
      // A store that came back from a snapshot has forgotten the posts since then.
      const found = await forge.find(request, marker, now() - DAY);
      if (found !== undefined) return { id: found };
      isPosting = true;
      return { id: await forge.reply(request, write()) };
    },
    ifFails: (error) => !isPosting || wasTurnedDown(error) ? {} : undefined,
  };
}

/** Learns what became of a post that got no answer. */
function findStep(
  request: Request,
  marker: string,
  now: () => number,
  shown: ShownComment & { postedAt: number },
): FeedbackStep<ShownComment> {
  const { postedAt, ...known } = shown;
  return {
    during: shown,
    async take(forge) {
      // The poster may not have learnt the forge's time yet.
      const found = await forge.find(request, marker, Math.min(postedAt, now()) - DAY);
      if (found !== undefined) return { ...known, id: found };
      if (Math.abs(now() - postedAt) >= POST_SETTLES) return {};
      throw new ForgeError("a comment that got no answer has not appeared yet");
    },
  };
}
