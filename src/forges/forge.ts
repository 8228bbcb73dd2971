// The seam between postern and a forge: a kind of forge, one as the settings describe it, and a connection to it.
import type { Rulebook } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import type { Actor, Event } from "../gate/event.ts";
import type { Confirmation, NotYet } from "../gate/confirmation.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Dialect, Policy } from "../gate/rule.ts";
import type { Decision } from "../history/decision.ts";
import { MINUTE } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import type { Addresses } from "./addresses.ts";
import type { Budget } from "./budget.ts";
import type { PullChecks, PullName } from "./checks.ts";
import type { CodeHost, RepoName } from "./code-host.ts";
import type { CurrentItem, ItemAddress } from "./current-item.ts";
import type { Examination, Finding } from "./doctor/finding.ts";
import type { SavedPayloads } from "./doctor/saved.ts";
import type { Feedback } from "./feedback.ts";
import type { Polling } from "./polling/source.ts";
import type { Account, Setup } from "./setup.ts";

/** How long after the fact a forge's reads may still leave something out. */
export const READ_LAG = 5 * MINUTE;

/** What holds for every GitHub, or every GitLab. */
export interface ForgeKind {
  dialect: Dialect;
  title: string;
  addresses: Addresses;
  savedPayloads: SavedPayloads;
  /** For `postern init`, and loaded only then. */
  setup?(): Promise<Setup>;
  /** Set if `postern-work --agent` cannot run its jobs. */
  lacksCodeHost?: true;
  /** The path its webhooks arrive on. The one kind without a route gets every other path. */
  route?: string;
  /** The settings that hold its credential, of which one is enough. */
  tokenSettings?: string[];
  /** The settings that switch it on, for messages. */
  needs: string;
  /** `undefined` when it is not configured. Makes no request, and notes faults in `settings`. */
  configure(context: ForgeContext): Forge | undefined;
}

export interface ForgeContext {
  settings: Settings;
  rulebook: Rulebook;
  system: System;
  /** Which doors this command opens. The settings of a closed one go unchecked. */
  doors: Doors;
}

export interface Doors {
  webhook?: boolean;
  poll?: boolean;
}

/** One forge, as the settings describe it. */
export interface Forge {
  readonly name: string;
  /** As in `Repo.host`. */
  readonly host: string;
  /** Where people browse it, such as `https://github.com`. */
  readonly webUrl?: string;
  /** Absent when no webhook secret is set. */
  readonly receiver?: Receiver;
  /** At least one. An event that names none belongs to the first. */
  readonly connections: Connection[];
}

/**
 * One credential on one forge, with its own identity, limits and failures.
 * Lookups throw a `ForgeError` when they get no answer; that is never the same as a no.
 */
export interface Connection {
  readonly forge: string;
  /** Tells it from the forge's other connections, as `Event.connection` does. */
  readonly id?: string;
  readonly budget: Budget;
  /** Absent unless this command polls it. */
  readonly polling?: Polling;
  /** The credential's own account. Throws a `UsageError` if the credential is rejected. */
  identify(): Promise<Identity>;
  /** Whether `actor` may write to the event's repository, now. */
  hasWrite(event: Event, actor: Actor): Promise<boolean>;
  /** Whether `actor` is in `team`, written `org/team`, now. Needed where the dialect has `teams`. */
  isInTeam?(event: Event, actor: Actor, team: string): Promise<boolean>;
  /** Completes a `partial` event, which a door took in at `received` under `policy`. */
  confirm?(event: Event, received: number, policy: Policy): Promise<Confirmation | NotYet>;
  /** For `postern request`, and loaded only then. `undefined` if this credential sees no such item. */
  readItem(address: ItemAddress): Promise<CurrentItem | undefined>;
  /** For `postern init` and `doctor`, on a forge that has a `setup`. */
  account?(): Promise<Account>;
  /** What a running postern looks at every few minutes, as no event would show it. */
  checkUp?(): Promise<Finding[]>;
  /** Loaded only when there is something to tell. */
  feedback?(): Promise<Feedback>;
  /** For `postern-work --agent`, and loaded only then. Absent on a forge where that cannot run. */
  codeHost?(repo: RepoName): Promise<CodeHost>;
  /** For `run.untilGreen`, and loaded only then. Needed where the dialect has `checks`. */
  checks?(pull: PullName): Promise<PullChecks>;
  /** Checks for `postern doctor` that only this forge knows, once its credential has been accepted. */
  diagnose(examination: Examination): AsyncIterable<Finding>;
}

/** Such as `gitlab`, or `github 42` for one of several installations. */
export const nameOf = ({ forge, id }: Pick<Connection, "forge" | "id">): string =>
  id === undefined ? forge : `${forge} ${id}`;

export function connectionFor(
  forges: Forge[],
  event: Pick<Event, "forge" | "connection" | "repo">,
): Connection | undefined {
  return forges.find(({ name, host }) => name === event.forge && host === event.repo.host)
    ?.connections
    .find(({ id }) => id === undefined || event.connection === undefined || id === event.connection);
}

export interface Identity {
  /** Every id under which the account's events may arrive. */
  ids: Actor["id"][];
  login: string;
  /** The kind of credential, such as `pat`. */
  source: string;
}

/**
 * Checks what the headers alone can show, then returns the function that verifies and reads the body.
 * Both throw a `Rejection`.
 */
export type Receiver = (headers: Headers) => (body: Uint8Array) => Delivery;

export interface Delivery {
  id: string;
  /** In the forge's words, such as `issues.edited`. */
  name: string;
  /** At least one event, or why there is none. */
  events: Event[] | Refusal;
  /** No delivery of its type is ever a request, so it is only counted. */
  isNoise?: boolean;
  /** What it was about, for the history, when it has no event. */
  about?: Pick<Decision, "repo" | "repoId" | "type" | "number" | "actor" | "connection">;
}

/** A delivery whose sender is known to have the secret. */
export type Verified = Pick<Delivery, "id" | "name">;

export class Rejection extends Error {
  readonly status: number;
  /** Set only once the sender is verified, since a rejection with it enters the history. */
  readonly delivery?: Verified;

  constructor(status: number, message: string, delivery?: Verified) {
    super(message);
    this.status = status;
    this.delivery = delivery;
  }
}

/** `missing` may be a read that trails a write; `never` will not succeed until somebody changes something. */
export type Outlook = "transient" | "missing" | "never";

export class ForgeError extends Error {
  readonly outlook: Outlook;
  readonly status?: number;

  constructor(message: string, outlook: Outlook = "transient", status?: number) {
    super(message);
    this.outlook = outlook;
    this.status = status;
  }
}

/** The request was not made, or not served, through no fault of the repository it was about. */
export class Unavailable extends ForgeError {}

/** There is no token that the forge accepts. */
export class TokenFailure extends Unavailable {}
