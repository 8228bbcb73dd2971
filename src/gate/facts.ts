import { DAY } from "../system/clock.ts";
import type { Confirmation } from "./confirmation.ts";
import type { Actor, Door } from "./event.ts";
import type { Kind } from "./kinds.ts";
import type { Hold } from "./reasons.ts";
import type { ConfirmedWithdrawal, HeardWithdrawal, WithdrawnBy } from "./withdrawal.ts";

/** Some accepted requests or jobs at one time, as a limit counts them. */
export interface Use {
  at: number;
  /** 1 if absent. */
  count?: number;
}

/** An accepted request, as its item remembers it. */
export interface PastRequest extends Use {
  job: string;
  /** The others, if it has replicas. */
  twins?: string[];
  /** Absent in a store of format 1, like `by`. */
  kind?: Kind;
  by?: Actor["id"];
  /** The id of its rule. Absent in a store of format 1 or 2. */
  rule?: string;
  /** The rule, if it fired on a label. */
  labelRule?: string;
  /** It stands while the item has a label from each of these lists. */
  labels?: string[][];
  /** The labels whose adding its job serves. */
  added?: string[];
  /** The pull request's commit that its job is for. */
  head?: {
    sha: string;
    /** A time by which it had become the head, if one is known. */
    at?: number;
    /** Some of the heads that are known to have come before. */
    follows?: string[];
  };
  /** It serves whatever else came in one go with opening the item. */
  opening?: true;
  /** When a later request coalesced into it. */
  askedAgain?: number;
  withdrawn?: WithdrawnBy;
}

/** How far a job has come. One that failed or was cancelled is `dead`. */
export type Progress = "unfinished" | "done" | "dead";

/** How long the ledger keeps an event: longer than the queue keeps a finished job's id, and as long as a poll cursor lasts. */
export const REMEMBERED = 35 * DAY;

/** How an event ended, kept under its identity. */
export interface Ending {
  door: Door;
  jobs?: string[];
}

/** What the store remembers that bears on this event. */
export interface Ledger {
  ending?: Ending;
  onItem: PastRequest[];
  withdrawals: HeardWithdrawal[];
  /** The event only reports what `postern-work --agent` has pushed or opened. */
  isAgentsWork?: boolean;
  /** The ids of the `once` rules that have fired. */
  spent: string[];
}

/** A limit that many items share: the jobs of a rule with `maxPerDay`, or the requests of the credential's own account. */
export type Meter = { rule: string } | "self";

/** What an operator has approved by releasing the event. */
export interface Waivers {
  /** The holds, and when each was released. */
  holds: Partial<Record<Hold, number>>;
  /** The changes that the event was held for: how many, and the time of the latest. */
  changes?: { count: number; until: number };
}

/** What has been looked up so far. The gate asks for whatever else it needs. */
export interface Facts {
  /** On the forge's clock. */
  now: number;
  waived: Waivers;
  ledger?: Ledger;
  /** The ids of the credential's own account. */
  ownIds?: Actor["id"][];
  /** Who has write access, by actor id. */
  writers: Map<Actor["id"], boolean>;
  /** Whether the event's actor is in a team, by `org/team`. */
  teams: Map<string, boolean>;
  /** By job id. */
  progress: Map<string, Progress>;
  /** By `withdrawalName`. `null` is one that never happened. */
  withdrawals: Map<string, ConfirmedWithdrawal | null>;
  /** By `meterName`. */
  meters: Map<string, Use[]>;
  confirmation?: Confirmation;
}

export const meterName = (meter: Meter): string => meter === "self" ? meter : meter.rule;

export const hasWriteAccess = (actor: Actor, { writers }: Facts): boolean | Need =>
  writers.get(actor.id) ?? { kind: "need", fact: "writer", actor };

export const noFacts = (now: number): Facts => ({
  now,
  waived: { holds: {} },
  writers: new Map(),
  teams: new Map(),
  progress: new Map(),
  withdrawals: new Map(),
  meters: new Map(),
});

export type Need =
  | { kind: "need"; fact: "ledger" | "ownIds" | "confirmation" }
  | { kind: "need"; fact: "writer"; actor: Actor }
  | { kind: "need"; fact: "team"; actor: Actor; team: string }
  | { kind: "need"; fact: "progress"; job: string }
  | { kind: "need"; fact: "withdrawal"; heard: HeardWithdrawal }
  | { kind: "need"; fact: "meter"; meter: Meter };
