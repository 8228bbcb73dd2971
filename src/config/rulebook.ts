import { type Dialect, type Policy, type Topic, wantedTopics, WITHDRAWING_TOPICS } from "../gate/rule.ts";
import { HOUR } from "../system/clock.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { readUserFile, requireAccess } from "../system/files.ts";
import type { Log } from "../system/log.ts";
import { digest } from "../system/text.ts";
import { parseRules, type Skipped, skippedEntries } from "./rules.ts";
import type { Settings } from "./settings.ts";

/** What the command line says about rules. */
export interface RuleFlags {
  /** Stands for one label rule, in place of any rules file. */
  labels?: string[];
  flow?: string;
  repos?: string[];
}

/** The ledger keeps an event for 35 days, and must not forget one that could still fire. */
const LONGEST_MAX_AGE_HOURS = 30 * 24;

/** Where the settings say that the rules are: a file, or a setting that has them `inline`. */
export function locateRules(settings: Settings): { source: string; inline?: string } {
  const inline = settings.text("POSTERN_TRIGGERS");
  return inline
    ? { source: "POSTERN_TRIGGERS", inline }
    : { source: settings.text("PI_TRIGGERS_FILE") ?? "triggers.json" };
}

function labelRules({ labels, flow = "fix" }: RuleFlags, forge: string): { source: string; inline: string } {
  const triggers = [{ on: { type: "label", any: labels }, run: { kind: forge, flow } }];
  return { source: "--label", inline: JSON.stringify({ triggers }) };
}

const fingerprints = new WeakMap<Policy, string>();

/** The same in every postern that has the same rules, scope and limits. */
export const fingerprintOf = (policy: Policy): string =>
  fingerprints.getOrInsertComputed(policy, ({ rules, ...settings }) => {
    return digest(JSON.stringify([rules.map(({ index, on, run }) => [index, on, run]), settings]));
  });

/** The policy in force. Its rules follow their file, and outlive a bad edit. */
export class Rulebook {
  policy: Policy;
  /** The rules file, or the flag or setting that stands in for it. */
  readonly source: string;
  readonly file?: string;
  readonly flags: RuleFlags;
  /** Why the file as it is now cannot be used. */
  invalid?: string;
  #dialects: Dialect[];
  #text?: string;
  #topics = new Map<string, Set<Topic>>();
  #webhookTopics = new Map<string, Set<Topic>>();

  /** Notes its faults in `settings`. `--label` makes a rule for `labelForge`. */
  constructor(settings: Settings, dialects: Dialect[], flags: RuleFlags, labelForge: string) {
    const { labels, repos } = this.flags = flags;
    this.#dialects = dialects;
    const { source, inline } = labels ? labelRules(flags, labelForge) : locateRules(settings);
    this.file = inline ? undefined : source;
    this.source = source;
    const logins = settings.list("POSTERN_SELF") ?? (labels ? ["none"] : []);
    this.policy = {
      rules: settings.noting(() => parseRules(this.#text = inline ?? this.#read(), this.source, dialects)) ??
        [],
      repos,
      self: !logins.length ? "credential" : logins.join().toLowerCase() === "none" ? "none" : logins,
      maxJobsPerItem: settings.integer("POSTERN_MAX_JOBS_PER_ITEM", 10),
      maxAge: settings.integer("POSTERN_MAX_AGE_HOURS", 24, LONGEST_MAX_AGE_HOURS) * HOUR,
    };
  }

  /** The entries that are no live rules. Ask only while the rules are valid. */
  get skipped(): Skipped[] {
    return this.#text ? skippedEntries(this.#text) : [];
  }

  /** What the rules of one forge listen for. */
  topics(forge: string): Set<Topic> {
    return this.#topics.getOrInsertComputed(forge, () => wantedTopics(this.policy.rules, forge));
  }

  /** What its webhooks are read for. A job that other rules have queued can be withdrawn through this postern too. */
  webhookTopics(forge: string): Set<Topic> {
    return this.#webhookTopics.getOrInsertComputed(forge, () => this.topics(forge).union(WITHDRAWING_TOPICS));
  }

  /** Reads the file again, and says whether the rules changed. Unlike a watcher, this sees swapped symlinks. */
  reload(log: Log): boolean {
    if (!this.file) return false;
    const before = this.#text;
    try {
      this.#text = undefined;
      this.#text = this.#read();
      if (this.#text === before) return false;
      this.policy = { ...this.policy, rules: parseRules(this.#text, this.source, this.#dialects) };
      this.#topics.clear();
      this.#webhookTopics.clear();
      this.invalid = undefined;
      log.info("triggers_reloaded", { rules: this.policy.rules.length });
      return true;
    } catch (error) {
      const kept = this.policy.rules.length;
      this.invalid = messageOf(error);
      if (this.#text !== before) log.warn("triggers_reload_invalid", { reason: this.invalid, kept });
      return false;
    }
  }

  #read(): string {
    const file = this.source;
    const wayOut =
      "keep it in the working directory, /config or /etc/postern, or put the rules in POSTERN_TRIGGERS";
    requireAccess("read", file, wayOut);
    const text = readUserFile(file);
    if (text !== undefined) return text;
    throw new UsageError({
      problem: `${file} does not exist`,
      fix: "run postern init, or try --label NAME for a single rule",
    });
  }
}
