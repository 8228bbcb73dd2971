// What a running postern publishes about itself with each heartbeat. Every time is on that postern's clock.
import type { RuleFlags } from "../config/rulebook.ts";
import type { Quota } from "../forges/budget.ts";
import type { Finding } from "../forges/doctor/finding.ts";
import type { On, Policy } from "../gate/rule.ts";
import type { FailingChore } from "../system/chores.ts";
import { digest } from "../system/text.ts";

export type Mode = "serve" | "poll" | "once" | "run";

/** The command that starts a postern in `mode`. */
export const commandOf = (mode: Mode): string => `postern ${mode === "once" ? "poll --once" : mode}`;

export interface Evidence {
  mode: Mode;
  version: string;
  startedAt: number;
  forges: ForgeEvidence[];
  rules: RulesEvidence;
  /** Absent unless it polls. */
  pollInterval?: number;
  /** The same in two posterns that have the same rules, scope and limits. */
  fingerprint: string;
  /** Since it started, because nothing read its output. */
  droppedLogLines: number;
  /** When the store was last found to lack writes that it had confirmed. */
  storeLostAt?: number;
  feedback?: FeedbackEvidence;
  failingChores: FailingChore[];
}

export interface ForgeEvidence {
  name: string;
  /** Where people browse it, such as `https://github.com`, with no final slash. */
  webUrl?: string;
  /** Absent unless its webhooks are received. */
  webhooks?: WebhookEvidence;
  connections: ConnectionEvidence[];
}

/** Something that has gone wrong every time since `since`. */
export interface Outage {
  reason: string;
  since: number;
}

export interface ConnectionEvidence {
  id?: string;
  /** The `watchName` of what this postern is to poll with it, if anything. */
  watch?: string;
  /** The `at` of its own latest cycle, and the time that the clock as it is set now would have given it. */
  lastCycle?: { at: number; correctedAt: number };
  /** The credential's own account, once the forge has named it. */
  login?: string;
  /** The kind of credential, such as `pat` or `app`. */
  source?: string;
  /** When the forge last accepted the credential. */
  answeredAt?: number;
  /** `rejected` means that the forge answered, and refused the credential. */
  outage?: Outage & { rejected: boolean };
  quota?: Quota;
  pausedUntil?: number;
  /** The warnings and failures of its latest `checkUp`. */
  findings: Exclude<Finding, { level: "ok" }>[];
}

export interface WebhookEvidence {
  /** The latest delivery that had the secret. */
  verifiedAt?: number;
  /** One for each status. */
  rejections: Rejections[];
}

/** The requests that were turned away unverified with one status. */
export interface Rejections {
  status: number;
  /** What the latest was told, and when. */
  reason: string;
  at: number;
  total: number;
  sinceVerified: number;
  /** How often they have begun again after a verified delivery, with no quiet hour between. */
  relapses: number;
}

/** The policy in force. */
export interface RulesEvidence extends Omit<Policy, "rules"> {
  /** The rules file, or the flag or setting that stands in for it. */
  source: string;
  file?: string;
  flags: RuleFlags;
  inForce: { id: string; index: number; forge: string; on: On; flow?: string }[];
  /** Why the file as it is now cannot be used. */
  invalid?: string;
}

export interface FeedbackEvidence {
  /** `POSTERN_FEEDBACK` */
  mode: string;
  /** `forbidden` means that the credential may not write there, which is how a read-only one is meant to be. */
  failures: (Outage & { forge: string; forbidden: boolean })[];
  /** The connections on which many requests may be owed an answer. */
  backlogs?: { forge: string; requests: number }[];
  /** Those on which an answer has been owed for too long, whatever the cause. */
  overdue?: { forge: string; longestWait: number }[];
}

/** Ties a connection to the `Watch` that its poller publishes, whichever instance that is. */
export const watchName = (forge: string, connection?: string, wanted: string[] = []): string =>
  digest([forge, connection, ...wanted.map((name) => name.toLowerCase()).sort()].join("\n"));
