// An event in the inbox is in one of six states.
//
//   State        Means                                              Becomes
//   undecided    The gate has yet to decide this request            held, accepted, cancelling, or it ends
//   held         It waits for an operator                           undecided, watching, or it ends
//   accepted     Its jobs are fixed, and have yet to be queued      cancelling, or it ends
//   withdrawal   A close or a label's removal, yet to be judged     cancelling, or it ends
//   cancelling   It has made some jobs unwanted                     It ends once they are cancelled
//   watching     The agent has pushed, and its checks have to end   held, accepted, or it ends
import type { Edit } from "../gate/confirmation.ts";
import { type Event, identityKey } from "../gate/event.ts";
import type { Waivers } from "../gate/facts.ts";
import type { Job } from "../gate/job.ts";
import type { Hold } from "../gate/reasons.ts";
import type { UnwantedJob } from "../gate/withdrawal.ts";
import { aboutComment, type Decision, type Request } from "../history/decision.ts";
import type { Counted } from "../jobs/daily-limit.ts";
import type { Put, Row } from "../store/store.ts";
import type { Waiting } from "./waits.ts";

export type Entry = Undecided | Held | Accepted | Withdrawal | Cancelling | Watching;

/** What an entry has in every state. */
export interface EntryBase {
  event: Event;
  /** When a door took it in, an operator last released it, or its checks were last looked at. */
  received: number;
  /** The fingerprint of the policy that took it in, and that decides it. Absent in a store of format 1 or 2. */
  policy?: string;
  /** Those of other instances that took the same partial event in. They are tried in order if it matches no rule. */
  otherPolicies?: string[];
  reported: Reported;
}

/** What later lines of history need to know about the earlier ones. */
export interface Reported {
  /** There is a line about it already. */
  hasLine?: true;
  /** Its actor was found to have write access, and so gets an answer. */
  byWriter?: true;
  /** The key under which its requester was told of a hold, which naming the event must not change. */
  heldAs?: string;
  /** Of a watch or a follow-up, whose event is on the pull request: the request that it serves. */
  first?: FirstRequest;
}

export interface FirstRequest {
  request: Request;
  doneAt: number;
}

/** A request that the gate has yet to decide. */
export interface Undecided extends EntryBase {
  state: "undecided";
  wait?: Waiting;
  released?: Waivers;
}

/** A request that only an operator's release sends on. */
export interface Held extends EntryBase {
  state: "held";
  held: { reason: Hold; at: number; rule?: number; detail?: string };
  /** It stands while the item has a label from each of these lists. */
  needsLabels?: string[][];
  released?: Waivers;
  /** Of a follow-up. A release looks at its checks again. */
  watch?: Watch;
  /** Of a `changed` hold. It is for the operator, and enters neither the history nor the log. */
  changed?: Changed;
}

/** Who changed what since a request, and what those parts then said. */
export interface Changed extends Partial<Record<"title" | "body" | "remark" | "head" | "base", string>> {
  edits: Edit[];
}

/** A request whose jobs are fixed, whatever happens to the rules or the item now, and have yet to be queued. */
export interface Accepted extends EntryBase {
  state: "accepted";
  wait?: Waiting;
  jobs: Job[];
  rule: number;
  flow?: string;
  counted?: Counted;
  /** The jobs of older pushes, to be cancelled once these are queued. */
  replaced: UnwantedJob[];
}

/** A close or a label's removal that may take requests back. */
export interface Withdrawal extends EntryBase {
  state: "withdrawal";
  wait?: Waiting;
}

/** Its requests are marked as taken back, and their jobs have yet to be cancelled. */
export interface Cancelling extends EntryBase {
  state: "cancelling";
  wait?: Waiting;
  jobs: UnwantedJob[];
}

/** A request whose job has pushed a commit, under a rule with `run.untilGreen`. */
export interface Watching extends EntryBase {
  state: "watching";
  wait?: Waiting;
  released?: Waivers;
  watch: Watch;
}

export interface Watch {
  /** The id of the job. */
  pushedBy: string;
  commit: string;
  /** The head that the job started from. It is `commit` itself after a follow-up that changed nothing. */
  parent: string;
  /** Of the pull request. */
  url: string;
  /** The job to queue if checks fail, which has yet to be told which. */
  followUp: Job;
  hasRoundsLeft: boolean;
  /** The ids of the rules whose limits the request is under. */
  rules: string[];
  /** A digest of what the last look found. */
  seen?: string;
}

/** An entry that postern works on by itself. */
export type OpenEntry = Exclude<Entry, Held>;

export interface InboxRow<E extends Entry = Entry> extends Row<E> {
  key: string;
}

export const isRequest = ({ state }: Entry): boolean => state !== "withdrawal" && state !== "cancelling";

export const baseOf = ({ event, received, policy, otherPolicies, reported }: EntryBase): EntryBase => (
  { event, received, policy, otherPolicies, reported }
);

/** `event` without the texts, which may be long. */
export const withoutTexts = (event: Event): Event => (
  { ...event, item: { ...event.item, body: null }, comment: undefined, review: undefined }
);

/** Until the forge has named an event, its delivery stands for it. */
export const standInId = ({ item, kind, at, delivery }: Event): string =>
  `${item.type}:${item.number}:${kind}:${at}:${delivery}`;

const identityOf = (event: Event): string => identityKey(event, event.id ?? standInId(event));

export const inboxKey = (event: Event): string => `inbox:${identityOf(event)}`;
export const withdrawalKey = (event: Event): string => `withdrawal:${identityOf(event)}`;
export const endingKey = (event: Event): string => `ended:${identityOf(event)}`;

/** An open entry is ranked by when it is `due` for its next try, and a held one by when it was held. */
export function entryRow(key: string, value: Entry, due: number): Put {
  const isHeld = value.state === "held";
  return {
    key,
    value,
    place: isHeld ? { shelf: "held", rank: value.held.at } : { shelf: "waiting", rank: due },
  };
}

/** What a line of history says beyond the event itself. */
export type Finish = Pick<Decision, "outcome"> & Partial<Decision>;

export const firstRequestOf = ({ event, reported }: EntryBase): FirstRequest =>
  reported.first ?? { request: requestOf(event, reported.heldAs), doneAt: event.at };

/** A line of history about an entry. Those about a watch or a follow-up go on the story of the first request. */
export function describe({ event, received, reported }: EntryBase, now: number, finish: Finish): Decision {
  const { first } = reported;
  const { type, number } = first?.request ?? event.item;
  return {
    at: now,
    door: event.door,
    forge: event.forge,
    connection: event.connection,
    delivery: event.delivery,
    event: `${event.trigger.event}.${event.trigger.action}`,
    kind: event.kind,
    doneAt: first?.doneAt ?? event.at,
    ms: Math.max(0, Math.round(now - received)),
    repo: event.repo.name,
    repoId: event.repo.id,
    type,
    number,
    actor: event.actor?.login,
    labels: event.added,
    ...aboutComment(event),
    request: first?.request ?? (reported.byWriter && requestOf(event, reported.heldAs)),
    again: reported.hasLine,
    ...finish,
  };
}

function requestOf(event: Event, key: string = identityOf(event)): Request {
  const { forge, connection, repo, anchor, extra, item: { type, number } } = event;
  return { key, forge, connection, repo, anchor, extra, type, number };
}
