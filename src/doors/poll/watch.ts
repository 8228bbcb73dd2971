// What a poller publishes after each cycle, for the next cycle and for whoever asks how polling is doing.
import type { Quota } from "../../forges/budget.ts";

export interface RepoHealth {
  name: string;
  renamedTo?: string;
  /** When watching began. */
  since: number;
  /** When one of its lists was last read. A hint may have shown since then that nothing changed. */
  readAt?: number;
  failing?: { feed: string; reason: string; since: number; retryAt: number }[];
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

/** One row on the `watches` shelf for each set of repositories. */
export interface Watch {
  /** When the last cycle began. */
  at: number;
  interval: number;
  summary: Summary;
  repos: RepoHealth[];
  quota?: Quota;
  /** How many repositories had to wait for a later cycle to save quota. */
  deferred: number;
  /** Why the cycle ended early, if it did. */
  interrupted?: string;
}
