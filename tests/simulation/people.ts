import { HELPER, LISTED } from "./setup.ts";

/** The simulator's accounts, each with the record of its write access that the model reads. */
export class People {
  #run;
  #names = 0;

  constructor(run) {
    this.#run = run;
    const { server } = run;
    this.agent = this.#person(server.agent, true);
    this.writers = [server.writer, server.otherWriter].map((account) => this.#person(account, true));
    this.strangers = [server.stranger, server.triager].map((account) => this.#person(account, false));
    const bots = run.can("bots") ? [server.bot, server.copilot, server.app.bot] : [];
    this.bots = bots.map((account) => this.#person(account, false));
    this.listedWriter = this.#member(LISTED[0], true);
    this.listedStranger = this.#member(LISTED[1], false);
    this.hostile = this.#member("hostile", false);
    // They can write, so whoever takes the invited for the one who asked admits strangers.
    this.invitees = [HELPER, "bystander"].map((login) => this.#member(login, true));
  }

  /** Usually a writer. */
  anyone() {
    const { dice } = this.#run;
    const bots = this.bots.length && 2;
    const weights = { writers: 10, listedWriter: 4, strangers: 3, listedStranger: 1, bots, agent: 1 };
    return dice.pick([this[dice.weighted(weights)]].flat());
  }

  /** Renames, replaces, promotes or demotes somebody, and says so. */
  change() {
    const { dice, clock } = this.#run;
    const group = dice.pick([this.writers, this.writers, this.strangers]);
    const index = dice.below(group.length);
    const person = group[index];
    const { account } = person;
    const { login } = account;
    const how = dice.pick([
      "rename",
      "rename",
      "access",
      ...this.#run.can("deleteAccount") ? ["delete"] : [],
    ]);
    if (how === "access") {
      this.#grant(person, !writes(person));
      return `${login} ${writes(person) ? "gains" : "loses"} write access`;
    }
    if (how === "rename") {
      account.rename(`renamed-${++this.#names}`);
      // Whoever takes over the login has the opposite access.
      this.#newcomer(login, !writes(person));
      return `${login} becomes ${account.login}, and another account takes the login`;
    }
    account.delete();
    person.deletedAt = clock.now();
    person.access.push({ at: person.deletedAt, writes: false });
    group[index] = this.#newcomer(`new-${++this.#names}`, group === this.writers);
    return `${login} is deleted`;
  }

  /** Somebody who has been there from the start. */
  #member(login, writes) {
    return { ...this.#newcomer(login, writes), access: [{ at: -Infinity, writes }] };
  }

  #newcomer(login, writes) {
    const person = this.#person(this.#run.server.createAccount(login), false);
    this.#grant(person, writes);
    return person;
  }

  #grant(person, writes) {
    const { repos, forge, clock } = this.#run;
    for (const repo of repos) repo.grant(person.account, writes ? "write" : forge.strangersRole);
    person.access.push({ at: clock.now(), writes });
  }

  #person(account, writes) {
    const { id, login, type } = account;
    return { account, id, login, bot: type === "Bot", access: [{ at: -Infinity, writes }] };
  }
}

export const writes = (person) => person.access.at(-1).writes;
