// The next call that brings the forge closer to showing where a request stands.
import type { Feedback, Reaction } from "../forges/feedback.ts";
import { ForgeError } from "../forges/forge.ts";
import type { Request } from "../history/decision.ts";
import { DAY, MINUTE } from "../system/clock.ts";
import { digest } from "../system/text.ts";
import { markerOf } from "./comment.ts";
import type { RequestState, RequestStatus } from "./request-status.ts";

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
  /** The status that they show. Requests by label share their item, and there the latest status wins. */
  seq: number;
}

export interface ShownComment {
  id?: string;
  /** A post began then, on the forge's clock, and nobody knows yet whether it arrived. */
  postedAt?: number;
  /** Of its text, when that is known. */
  digest?: string;
}

export const itemKey = ({ forge, repo, type, number }: Request): string =>
  `${forge}:${repo.host}:${repo.id}:${type}:${number}`;

export type Channel = "reactions" | "comment";

/** The row that says what the forge shows. */
export function shownKey(channel: Channel, request: Request): string {
  const place = channel === "comment"
    ? request.key
    : itemKey(request) + JSON.stringify(request.anchor ?? null);
  return `feedback:${channel}:${digest(place)}`;
}

/** 👀 stays beside an outcome, since taking it back would cost a write. */
const REACTIONS: Record<RequestState, { add?: Reaction; remove: Reaction[] }> = {
  queued: { add: "eyes", remove: ["confused", "rocket"] },
  running: { add: "eyes", remove: ["confused", "rocket"] },
  taken: { add: "eyes", remove: ["confused", "rocket"] },
  succeeded: { add: "rocket", remove: ["confused"] },
  failed: { add: "confused", remove: ["rocket"] },
  held: { add: "confused", remove: ["rocket"] },
  refused: { add: "confused", remove: [] },
  cancelled: { remove: ["eyes", "confused"] },
  released: { remove: ["confused"] },
  served: { remove: ["confused"] },
  dropped: { remove: ["confused"] },
};

export function reactionStep(
  { request, state, seq }: RequestStatus,
  shown: ShownReactions = { reactions: {}, seq: 0 },
): FeedbackStep<ShownReactions> | undefined {
  if (shown.seq > seq) return undefined;
  const { add, remove } = REACTIONS[state];
  const missing = add && shown.reactions[add] !== "there" ? add : undefined;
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
  return outlook === "never" || (status >= 400 && status < 500);
}

export function commentStep(
  { request, state }: RequestStatus,
  text: string,
  now: () => number,
  shown: ShownComment = {},
): FeedbackStep<ShownComment> | undefined {
  const { id, postedAt } = shown;
  const wanted = digest(text);
  if (id !== undefined) {
    if (shown.digest === wanted) return undefined;
    return {
      during: { id },
      take: (forge) => forge.edit(request, id, text).then(() => ({ id, digest: wanted })),
    };
  }
  if (postedAt !== undefined) {
    return {
      during: shown,
      async take(forge) {
        // The poster may not have learnt the forge's time yet.
        const found = await forge.find(request, markerOf(request), Math.min(postedAt, now()) - DAY);
        if (found !== undefined) return { id: found, digest: shown.digest };
        if (Math.abs(now() - postedAt) >= POST_SETTLES) return {};
        throw new ForgeError("a comment that got no answer has not appeared yet");
      },
    };
  }
  if (state === "released" || state === "dropped") return undefined;
  return {
    during: { postedAt: now(), digest: wanted },
    take: async (forge) => ({ id: await forge.post(request, text), digest: wanted }),
    ifFails: (error) => wasTurnedDown(error) ? {} : undefined,
  };
}
