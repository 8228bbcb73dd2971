import { Item } from "./item.ts";
import { Pull } from "./pull.ts";
import { atLeast, highest } from "./world.ts";

export class Repo {
  /** Item `n` is at index `n - 1`. */
  items = [];
  hooks = [];
  /** Their levels, by account. */
  collaborators = new Map();
  deleted = false;
  #forks = new Map();

  constructor(world, owner, name, { parent, private: hidden = false } = {}) {
    Object.assign(this, { world, owner, name, parent, private: hidden, createdAt: world.time });
    this.id = 8 + world.nextId("repos");
    world.repos.set(this.id, this);
    this.claimName();
    if (parent) return;
    this.grant(world.agent, "admin");
    for (const account of [world.writer, world.otherWriter]) this.grant(account, "write");
  }

  get fullName() {
    return `${this.owner.login}/${this.name}`;
  }

  get teams() {
    return this.owner.teams.filter((team) => team.covers(this));
  }

  openIssue(options = {}) {
    return new Item(this, options).announce(options);
  }

  openPull(options = {}) {
    return new Pull(this, options).announce(options);
  }

  /** The account's fork, made on first use. */
  fork(owner) {
    return this.#forks.getOrInsertComputed(
      owner,
      () => new Repo(this.world, owner, this.name, { parent: this }),
    );
  }

  /** A collaborator's `admin`, `write`, `read` or `none`; or `triage`, a team that writes issues and no code. */
  grant(account, role) {
    this.collaborators.delete(account);
    if (role === "triage") {
      const rights = { code: "none", issues: "write", pulls: "write" };
      this.owner.createTeam(`triage-${this.id}-${account.id}`, rights, { members: [account], repos: [this] });
    } else if (role !== "none") this.collaborators.set(account, role);
  }

  /** What the permission route says, which does not go by units. */
  flatLevelOf(account) {
    if (account === this.owner) return "owner";
    const ofTeams = highest(this.#teamsOf(account).map((team) => team.flat));
    if (atLeast(ofTeams, "admin")) return "owner";
    return highest([ofTeams, this.collaborators.get(account), this.private ? "none" : "read"]);
  }

  levelOf(account, unit) {
    const flat = this.flatLevelOf(account);
    if (flat === "owner") return flat;
    const ofTeams = this.#teamsOf(account).map((team) => team.units[unit]);
    return highest([...ofTeams, this.collaborators.has(account) && flat, this.private ? "none" : "read"]);
  }

  canWrite(account) {
    return atLeast(this.levelOf(account, "code"), "write");
  }

  /** Those who write any unit, and a team's readers of pull requests. */
  get assignees() {
    const qualifies = ({ units }) =>
      atLeast(highest(Object.values(units)), "write") || units.pulls === "read";
    return this.world.accounts.filter((account) =>
      account.type === "User" && !account.deleted &&
      (this.canWrite(account) || this.#teamsOf(account).some(qualifies))
    );
  }

  rename(name) {
    this.transfer(this.owner, name);
  }

  transfer(owner, name = this.name) {
    Object.assign(this, { owner, name });
    this.claimName();
  }

  delete() {
    this.deleted = true;
  }

  claimName() {
    this.world.repoNames.set(this.fullName.toLowerCase(), this);
  }

  #teamsOf(account) {
    return this.teams.filter((team) => team.members.has(account));
  }
}
