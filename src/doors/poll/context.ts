import { resolve } from "node:path";
import { fingerprintOf, type Rulebook } from "../../config/rulebook.ts";
import type { Budget } from "../../forges/budget.ts";
import type { Connection } from "../../forges/forge.ts";
import type { RepoState, Source } from "../../forges/polling/source.ts";
import { REMEMBERED } from "../../gate/facts.ts";
import type { Topic } from "../../gate/rule.ts";
import type { Intake } from "../../intake/intake.ts";
import type { Put, Store } from "../../store/store.ts";
import type { Log } from "../../system/log.ts";
import type { System } from "../../system/system.ts";
import { digest } from "../../system/text.ts";

export interface PollParts {
  connection: Connection;
  source: Source;
  store: Store;
  intake: Intake;
  rulebook: Rulebook;
  system: System;
  /** When watching was asked for, on the monotonic clock, if that was before now. */
  wantedSince?: number;
}

export interface KeptPosition {
  key: string;
  /** How often its row had been saved. */
  saves: number;
  /** As JSON, so that later reads do not move it. */
  state: string;
}

/** What all the repositories of one poller share. Every time that it gives or keeps is on the forge's clock. */
export interface PollContext {
  forge: string;
  source: Source;
  budget: Budget;
  store: Store;
  log: Log;
  /** What the keys of its rows begin with. */
  prefix: string;
  interval: number;
  /** A name that the forge does not know is another connection's. */
  shared: boolean;
  /** The fingerprint of this cycle's rules. */
  rules: string;
  /** While an edit of them is taken in: the states that this process had, by repository id. */
  beforeEdit?: Map<string, RepoState>;
  /** Stands for their file, unless they are given inline. */
  rulesFile?: string;
  /** What the rules listen for, and the names of the feeds that carry it. */
  topics: Set<Topic>;
  feeds: Set<string>;
  /** A failure of another round is tried again at once. A start and a passing `doctor` each begin one. */
  round: string;
  /** By repository id, the position that this process last read or saved, in case the store goes back. */
  positions: Map<string, KeptPosition>;
  /** Where anything newly watched starts from. */
  floor(): number;
}

/** Names the forge's server in the store. Two forges may share a host name. */
export const siteOf = ({ connection, source }: PollParts): string =>
  source.keyPrefix ?? `${connection.forge}:${source.host}`;

export function pollContextFor(parts: PollParts, interval: number, floor: () => number): PollContext {
  const { connection: { forge, budget, polling }, source, store, rulebook, system: { log } } = parts;
  return {
    forge,
    source,
    budget,
    store,
    log,
    prefix: `poll:${siteOf(parts)}`,
    interval,
    shared: polling?.shared ?? false,
    rules: fingerprintOf(rulebook.policy),
    rulesFile: rulebook.file && `file:${digest(resolve(rulebook.file))}`,
    topics: new Set(),
    feeds: new Set(),
    round: "",
    positions: new Map(),
    floor,
  };
}

/** A row that lasts as long as the ledger remembers what was read with it. */
export const expiringRow = ({ budget }: PollContext, key: string, value: unknown): Put => (
  { key, value, expires: budget.now() + REMEMBERED }
);
