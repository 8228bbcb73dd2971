import type { Hook } from "../webhooks/hook.ts";
import { History, type View } from "./history.ts";
import type { World } from "./world.ts";

export type AccountType = "User" | "Bot" | "Organization";

const NODE_PREFIX = { User: "U", Bot: "BOT", Organization: "O" };

export class Account {
  id: number;
  nodeId: string;
  /** For an organisation: who may manage its hooks. */
  owners = new Set<Account>();
  hooks: Hook[] = [];
  /** For a bot whose login is not its App's name. Reviews and GraphQL go by this. */
  appSlug?: string;
  #history: History<{ login: string; deleted: boolean }>;

  constructor(private world: World, login: string, public type: AccountType = "User") {
    this.id = 1001 + world.accounts.size;
    this.nodeId = `${NODE_PREFIX[type]}_${this.id}`;
    this.#history = new History(world, { login, deleted: false }, -Infinity);
    world.accounts.set(this.id, this);
    this.#claim(login);
  }

  get login() {
    return this.#history.latest.login;
  }

  /** Undefined once the account is deleted. */
  loginIn(view: View) {
    const state = this.#history.in(view);
    return state?.deleted ? undefined : state?.login;
  }

  rename(login: string) {
    this.#history.change({ login });
    this.#claim(login);
    for (const repo of this.world.repos.values()) if (repo.owner === this) repo.claimName();
    this.world.touchEverything();
  }

  delete() {
    this.#history.change({ deleted: true });
    this.world.touchEverything();
  }

  #claim(login: string) {
    const key = login.toLowerCase();
    this.world.logins.set(key, [...this.world.logins.get(key) ?? [], this]);
  }
}
