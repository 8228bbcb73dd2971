// What a poller publishes after each cycle, for the next cycle and for whoever asks how polling is doing.
import type { Quota } from "../budget.ts";
import type { Failure } from "./source.ts";

export interface RepoHealth {
  name: string;
  id?: string;
  renamedTo?: string;
  /** When watching began. */
  since: number;
  /** When one of its lists was last read. */
  readAt?: number;
  /** When a hint last told whether it had changed. */
  hintedAt?: number;
  /** When it last turned out that requests may have been missed. */
  gapAt?: number;
  failing?: ({ feed: string } & Pick<Failure, "reason" | "since" | "retryAt" | "passing">)[];
}

export interface Summary {
  repos: number;
  /** Lists that had changed, and lists that had not. */
  fetched: number;
  notModified: number;
  enqueued: number;
  failing: number;
  waiting: number;
  held: number;
  ms: number;
}

/** The longest that a request waits to be found, in ms, when there is too little budget to ask about everything. */
export interface Delay {
  /** In a repository that was active in the last hour. */
  active: number;
  /** In a dormant one, or in one whose webhooks arrive. */
  dormant: number;
}

/** One row on the `watches` shelf for each set of repositories and of rules, written even if a cycle failed. */
export interface Watch {
  /** Absent from a row that was written when only GitHub was polled. */
  forge?: string;
  connection?: string;
  /** The names and `owner/*` that are configured. Absent when the credential's grant decides. */
  wanted?: string[];
  /** The fingerprint of the rules. Absent in a row of format 1. */
  rules?: string;
  /** Those of `wanted` that this connection lacks and another may have. One that all lack is a mistake. */
  absent?: string[];
  /** When the last cycle began. */
  at: number;
  interval: number;
  summary: Summary;
  /** After a failed cycle, as last known. An `owner/*` that cannot be listed is here too, as failing. */
  repos: RepoHealth[];
  quota?: Quota;
  /** How many repositories had to wait for a later cycle to save the budget, mostly for their turn in the sweep. */
  deferred: number;
  /** How many of those have or may have news, so that a request may be waiting. */
  unread?: number;
  /** Absent while every repository is asked about in every cycle. */
  delay?: Delay;
  /** Why the cycle failed or ended early, if it did. */
  interrupted?: string;
  /** When the first of the cycles began that have all ended so. */
  interruptedSince?: number;
}
