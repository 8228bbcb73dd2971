import type { Budget } from "../../forges/budget.ts";
import type { Source } from "../../forges/polling/source.ts";
import type { Topic } from "../../gate/rule.ts";
import { REMEMBERED } from "../../intake/ledger.ts";
import type { Put, Store } from "../../store/store.ts";
import type { Log } from "../../system/log.ts";

/** What all the repositories of one poller share. Every time that it gives or keeps is on the forge's clock. */
export interface Watching {
  source: Source;
  budget: Budget;
  store: Store;
  log: Log;
  /** What the keys of its rows begin with. */
  prefix: string;
  interval: number;
  /** A name that the forge does not know is another connection's. */
  shared: boolean;
  /** The fingerprint of the rules in force, and of those that the process started with. */
  rules(): string;
  firstRules: string;
  /** Their absolute path, unless they are given inline. */
  rulesFile?: string;
  /** What the rules listen for, and the names of the feeds that carry it. */
  topics: Set<Topic>;
  feeds: Set<string>;
  /** Where anything newly watched starts from. */
  floor(): number;
}

/** A row that lasts as long as the ledger remembers what was read with it. */
export const lasting = ({ budget }: Watching, key: string, value: unknown): Put => (
  { key, value, expires: budget.now() + REMEMBERED }
);
