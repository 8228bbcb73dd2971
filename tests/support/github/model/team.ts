import type { Account } from "./account.ts";
import type { World } from "./world.ts";

export class Team {
  id: number;
  children: Team[] = [];
  #members = new Map<Account, "active" | "pending">();

  constructor(world: World, public org: Account, public slug: string) {
    this.id = 9001 + world.teams.size;
    world.teams.set(this.fullName.toLowerCase(), this);
  }

  get fullName() {
    return `${this.org.login}/${this.slug}`;
  }

  /** Someone `pending` is invited to the organisation, and has not accepted. */
  add(account: Account, { pending = false } = {}) {
    this.#members.set(account, pending ? "pending" : "active");
    return this;
  }

  remove(account: Account) {
    this.#members.delete(account);
  }

  /** Members of child teams count. */
  stateOf(account: Account): string | undefined {
    return this.#members.get(account) ?? this.children.map((child) => child.stateOf(account)).find(Boolean);
  }
}
