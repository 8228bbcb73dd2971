import { Account } from "./model/account.ts";
import { covers, type Installation, type Permissions } from "./model/app.ts";
import type { View } from "./model/history.ts";
import type { Repo } from "./model/repo.ts";
import type { World } from "./model/world.ts";
import { Refusal } from "./rest/reply.ts";

/** Who is asking. All tokens of one user or installation share a `key`, and so a quota. */
export type Caller = {
  key: string;
  account?: Account;
  installation?: Installation;
  expiresAt?: number;
  /** Of a fine-grained token. A classic one has them all. */
  permissions?: Permissions;
};

/** What a route asks for. `anyone` still refuses a bad token. */
export type Access = "token" | "jwt" | "anyone";

const INSTALLATION_TOKEN_MS = 3600_000;

export class Credentials {
  #callers = new Map<string, Caller>();

  constructor(private world: World) {}

  forUser(account: Account, token = `ghp_${this.world.hex(36)}`) {
    this.#callers.set(token, { key: `user ${account.id}`, account });
    return token;
  }

  forInstallation(installation: Installation) {
    const token = `ghs_${this.world.app.id}_${this.world.hex(36)}.${"x".repeat(470)}`;
    const expiresAt = this.world.now() + INSTALLATION_TOKEN_MS;
    this.#callers.set(token, { key: `installation ${installation.id}`, installation, expiresAt });
    return { token, expiresAt };
  }

  /** A workflow's `GITHUB_TOKEN`: an installation's token for one repository, of GitHub's own App. */
  forActions(
    repo: Repo,
    permissions: Permissions = { contents: "read", issues: "read", pull_requests: "read" },
  ) {
    const { world } = this;
    const login = "github-actions[bot]";
    const account = world.accountNamed(login) ?? new Account(world, login, "Bot");
    const installation = {
      id: 0,
      account: repo.owner,
      repos: new Set([repo]),
      suspended: false,
      permissions,
    };
    const token = `ghs_${world.hex(36)}`;
    this.#callers.set(token, { key: `actions ${repo.id}`, account, installation });
    return token;
  }

  /** Makes a personal token a fine-grained one, with only these permissions. */
  restrict(token: string, permissions: Permissions) {
    this.#callers.get(token)!.permissions = permissions;
  }

  revoke(token: string) {
    this.#callers.delete(token);
  }

  identify(token: string | undefined, access: Access): Caller {
    if (access === "jwt") {
      const fault = this.world.app.faultInJwt(token ?? "");
      if (fault) throw new Refusal(401, fault);
      return { key: "app" };
    }
    if (token === undefined) {
      if (access === "anyone") return { key: "anonymous" };
      throw new Refusal(401, "Requires authentication");
    }
    const caller = this.#callers.get(token);
    if (!caller || !this.#isLive(caller)) throw new Refusal(401, "Bad credentials");
    if (caller.installation?.suspended) throw new Refusal(403, "This installation has been suspended");
    return caller;
  }

  #isLive({ account, installation, expiresAt }: Caller) {
    const { world } = this;
    if (account) return account.loginIn(world.snapshot()) !== undefined;
    return world.app.installations.has(installation!.id) && world.now() < expiresAt!;
  }
}

export function canSee({ account, installation }: Caller, repo: Repo, view: View) {
  const state = repo.history.in(view)!;
  if (state.deleted) return false;
  if (!state.private) return true;
  if (!account && !installation) return view.world.app.installationOn(repo) !== undefined;
  return installation ? covers(installation, repo) : repo.roleOf(account!, view).role !== "none";
}

/** Whose name a write is made in. */
export const accountOf = ({ account }: Caller, { world }: View) => account ?? world.app.bot;

export function isGranted(caller: Caller, { world }: View, permission: string, level: "read" | "write") {
  const { installation } = caller;
  const granted = installation ? installation.permissions ?? world.app.permissions : caller.permissions;
  return !granted || [level, "write"].includes(granted[permission]);
}

export function canPush({ account, installation }: Caller, repo: Repo, view: View) {
  return installation ? covers(installation, repo) : repo.canWrite(account!, view);
}
