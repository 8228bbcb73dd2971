import { Rulebook } from "../config/rulebook.ts";
import type { Settings } from "../config/settings.ts";
import type { System } from "../system/system.ts";
import { type Connection, type Doors, ForgeError, type ForgeKind } from "./forge.ts";
import type { Account, Hooks, Setup } from "./setup.ts";

/** A connection whose credential has been accepted. */
export interface Session {
  connection: Connection;
  account: Account;
  login: string;
}

/** The path that a forge's webhooks are sent to. */
export const routeOf = ({ route, dialect }: ForgeKind): string => route ?? `/api/webhook/${dialect.name}`;

/** For a command that ends on `error`: a request that failed says only its path, so this adds whose it was. */
export function withNextStep(error: unknown, title: string, addressSetting: string): unknown {
  if (!(error instanceof ForgeError)) return error;
  const step = `check the network and ${addressSetting}, then run this again`;
  return new Error(`a request to ${title} failed (${error.message}): ${step}`);
}

/** How set-up and the doctor reach one kind of forge, before it has rules or with a borrowed token. */
export class Access {
  readonly kind: ForgeKind;
  readonly setup: Setup;
  readonly route: string;
  #system: System;

  /** `undefined` for a forge that is set up by hand. */
  static async to(kind: ForgeKind, system: System): Promise<Access | undefined> {
    return kind.setup && new Access(kind, await kind.setup(), system);
  }

  constructor(kind: ForgeKind, setup: Setup, system: System) {
    this.kind = kind;
    this.setup = setup;
    this.route = routeOf(kind);
    this.#system = system;
  }

  /** None if `given` has no credential. Throws the faults in the settings that `doors` use. */
  connect(given: Settings, doors: Doors = {}): Connection[] {
    const { dialect } = this.kind;
    const settings = given.with({});
    // A forge without a rule stays switched off.
    const rulebook = new Rulebook(settings, [dialect], { labels: ["any"] }, dialect.name);
    const forge = this.kind.configure({ settings, rulebook, system: this.#system, doors });
    settings.check();
    return forge?.connections ?? [];
  }

  /** Throws a `UsageError` if the forge rejects the credential. */
  async signIn(settings: Settings, doors?: Doors): Promise<Session[]> {
    const sessions: Session[] = [];
    for (const connection of this.connect(settings, doors)) {
      // A forge's connections are all one account's.
      const { login } = sessions[0] ?? await connection.identify();
      if (connection.account) sessions.push({ connection, account: await connection.account(), login });
    }
    return sessions;
  }

  /** Hooks take an administrator, which the token that postern runs on need not be. */
  async hooksFor({ hooks }: Account, settings: Settings): Promise<Hooks> {
    const token = settings.token(this.setup.names.adminToken);
    if (!token || hooks.onApp) return hooks;
    const [admin] = this.connect(settings.with(this.setup.withToken(token)));
    return (await admin.account?.())?.hooks ?? hooks;
  }
}
