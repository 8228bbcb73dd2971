// The seam between postern and a forge. A forge verifies a delivery, turns it into events and answers lookups.
import type { Rulebook } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import type { Actor, Event } from "../gate/event.ts";
import type { Confirmation } from "../gate/facts.ts";
import type { Refusal } from "../gate/reasons.ts";
import type { Dialect } from "../gate/rule.ts";
import { MINUTE } from "../system/clock.ts";
import type { System } from "../system/system.ts";
import type { Finding } from "./finding.ts";

/** How long after the fact a forge's reads may still leave something out. */
export const READ_LAG = 5 * MINUTE;

export interface ForgeKind {
  dialect: Dialect;
  /** The path its webhooks arrive on. The one kind without a route gets every other path. */
  route?: string;
  /** The settings that switch it on, for messages. */
  needs: string;
  /** `undefined` when it is not configured. Makes no request, and notes faults in `settings`. */
  connect(context: ForgeContext): Forge | undefined;
}

export interface ForgeContext {
  settings: Settings;
  rulebook: Rulebook;
  system: System;
  /** Whether this command receives webhooks; if not, their settings go unchecked. */
  webhooks: boolean;
}

/** Lookups throw a `ForgeError` when they get no answer; that is never the same as a no. */
export interface Forge {
  readonly name: string;
  /** Absent when no webhook secret is set. */
  readonly receiver?: Receiver;
  /** The credential's own account. Throws a `UsageError` if the credential is rejected. */
  identify(): Promise<Identity>;
  /** Whether `actor` may write to the event's repository, now. */
  hasWrite(event: Event, actor: Actor): Promise<boolean>;
  /** Completes a `partial` event, which a door took in at `received`. */
  confirm?(event: Event, received: number): Promise<Confirmation>;
  /** Checks for `postern doctor` that only this forge knows, once its credential has been accepted. */
  diagnose?(): AsyncIterable<Finding>;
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
