// What to tell the operator when a forge turns postern's credential away.
import type { Settings } from "../config/settings.ts";
import { type Mistake, UsageError } from "../system/errors.ts";
import type { ForgeError } from "./forge.ts";

/** The token in `setting` has expired, was revoked, or never was one. */
export class DeadToken extends UsageError {
  readonly setting: string;

  constructor(mistake: Mistake, setting: string) {
    super(mistake);
    this.setting = setting;
  }
}

/** The settings behind a forge's token. */
export interface TokenSource {
  title: string;
  token: string;
  address: string;
  /** What else to do about a token that is dead, and about one that is alive but refused. */
  ifDead?: string;
  ifRefused?: string;
}

export const INIT_REPLACES = "postern init replaces a dead token";

/** It says where the token is set, as that may not be the one that the user has just set. */
export function tokenRejection(error: ForgeError, source: TokenSource, settings: Settings): UsageError {
  const { title, token, address, ifDead, ifRefused } = source;
  const isDead = error.status === 401;
  const mistake = {
    problem: `${title} rejected the credential (${error.message})`,
    fix: [`check ${settings.locate(token)}, and ${address}`, isDead ? ifDead : ifRefused].filter(Boolean)
      .join("; "),
  };
  return isDead ? new DeadToken(mistake, token) : new UsageError(mistake);
}
