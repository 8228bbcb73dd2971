// Compares what the forge shows of a request with where it stands now, so states that have passed cost nothing.
import type { Rule } from "../gate/rule.ts";
import type { Request } from "../history/decision.ts";
import type { Store, Version } from "../store/store.ts";
import { digest } from "../system/text.ts";
import { commentFor } from "./comment.ts";
import { endedJobsOf, readMessages, textOf } from "./messages.ts";
import type { OutboxEntry } from "./outbox.ts";
import { wantedReactions } from "./reactions.ts";
import { readRequestStatus, readStatusesBeside } from "./request-status.ts";
import {
  type Channel,
  commentStep,
  type FeedbackStep,
  messageStep,
  reactionPlaceOf,
  reactionStep,
  type ShownComment,
  type ShownReactions,
} from "./steps.ts";

export interface Call {
  entry: OutboxEntry;
  request: Request;
  channel: Channel;
  /** The row that says what the forge shows, and its version when the step was chosen. */
  key: string;
  version?: Version;
  step: FeedbackStep<object>;
}

export interface CallContext {
  store: Store;
  rules: Rule[];
  isOpen(request: Request, channel: Channel): boolean;
  /** On the forge's clock. */
  now(): number;
}

/** One thing that the forge shows: the reactions, a message or the status comment. */
interface Part {
  channel: Channel;
  name: string;
  stepFrom(
    shown?: ShownComment & ShownReactions,
  ): Promise<Call["step"] | undefined> | Call["step"] | undefined;
}

/** `undefined` when the forge shows all that it should, or will take. */
export async function nextCall(entry: OutboxEntry, context: CallContext): Promise<Call | undefined> {
  const { store, rules, isOpen, now } = context;
  const status = await readRequestStatus(store, entry, rules);
  if (!status) return undefined;
  const { request, jobs } = status;
  const phrases = rules.flatMap(({ on }) => on.phrase ?? []);
  const messages = await readMessages(store, endedJobsOf(status));
  const messagesSayAll = messages.length > 0 && messages.length >= jobs.length && status.state !== "held";

  const parts: Part[] = [
    {
      channel: "reactions",
      name: reactionPlaceOf(request),
      stepFrom: async (shown) =>
        reactionStep(request, wantedReactions(await readStatusesBeside(store, status, rules)), shown),
    },
    ...messages.map((message): Part => {
      const name = `${request.key} ${message.id}`;
      const marker = digest(name);
      const write = (): string => textOf(message, marker, phrases);
      return {
        channel: "message",
        name,
        stepFrom: (shown) => messageStep(request, marker, write, now, shown),
      };
    }),
    {
      channel: "comment",
      name: request.key,
      stepFrom: (shown) =>
        messagesSayAll && !shown ? undefined : commentStep(status, commentFor(status, phrases), now, shown),
    },
  ];

  // After each failure another part goes first, so that one that keeps failing holds back no other.
  const first = (entry.failures ?? 0) % parts.length;
  for (const { channel, name, stepFrom } of [...parts.slice(first), ...parts.slice(0, first)]) {
    const key = `feedback:${channel}:${digest(name)}`;
    if (!isOpen(request, channel) || entry.denied?.includes(key)) continue;
    const row = await store.read<ShownComment & ShownReactions>(key);
    const step = await stepFrom(row?.value);
    if (step) return { entry, request, channel, key, version: row?.version, step };
  }
  return undefined;
}
