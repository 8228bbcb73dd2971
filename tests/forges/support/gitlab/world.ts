import { Item } from "./item.ts";
import { MergeRequest } from "./merge-request.ts";

/** GitLab's roles, under the simulated GitHub's words too. */
const LEVELS = {
  none: 0,
  guest: 10,
  read: 10,
  reporter: 20,
  triage: 20,
  developer: 30,
  write: 30,
  maintainer: 40,
  maintain: 40,
  owner: 50,
  admin: 50,
};

/** A user or a group, which share one space of names. */
class Account {
  /** Of a group: access levels by account. */
  members = new Map();
  hooks = [];
  state = "active";

  constructor(world, login, type) {
    Object.assign(this, { login, type, id: world.accounts.push(this) });
  }

  rename(login) {
    this.login = login;
  }

  grant(account, role) {
    this.members.set(account, LEVELS[role]);
  }
}

class Repo {
  members = new Map();
  /** Accounts whose membership awaits an administrator's approval. */
  awaiting = new Set();
  issues = [];
  pulls = [];
  hooks = [];
  /** The names that its list of labels shows. */
  labels = ["agent", "audit", "wip"];
  formerNames = [];
  /** How many approvals a merge request needs. */
  approvalsRequired = 0;
  hasIssues = true;
  hasPulls = true;
  archived = false;
  deleted = false;
  #forks = new Map();

  constructor(world, owner, name) {
    Object.assign(this, { world, owner, name, id: 14 + world.repos.size, createdAt: world.time });
    world.repos.set(this.id, this);
  }

  get fullName() {
    return `${this.owner.login}/${this.name}`;
  }

  get items() {
    return [...this.issues, ...this.pulls];
  }

  /** The delivery's `labeled` is empty, as GitLab reports the first labels with the opening. */
  openIssue(options = {}) {
    return new Item(this, options).announce(options);
  }

  openPull(options = {}) {
    return new MergeRequest(this, options).announce(options);
  }

  fork(owner) {
    return this.#forks.getOrInsertComputed(owner, () => new Repo(this.world, owner, this.name));
  }

  grant(account, role) {
    this.members.set(account, LEVELS[role]);
  }

  /** The highest of its own role and those in the groups above. */
  levelOf(account) {
    const above = this.world.accounts.filter(({ login }) => this.fullName.startsWith(`${login}/`));
    const levels = [this, ...above].map(({ members }) => members.get(account) ?? 0);
    return account === this.owner ? LEVELS.owner : Math.max(...levels);
  }

  canWrite(account) {
    return this.levelOf(account) >= LEVELS.developer && account.state === "active" &&
      !this.awaiting.has(account);
  }

  rename(name) {
    this.transfer(this.owner, name);
  }

  transfer(owner, name = this.name) {
    this.formerNames.push(this.fullName);
    Object.assign(this, { owner, name });
  }

  delete() {
    this.deleted = true;
  }

  /** Changes `hasIssues`, `hasPulls`, `archived`, `deleted` or `approvalsRequired`. */
  set(changes) {
    Object.assign(this, changes);
  }
}

/** What exists on the simulated GitLab, and its clock. */
export class World {
  accounts = [];
  repos = new Map();
  writer = this.createAccount("wendy");
  otherWriter = this.createAccount("walter");
  triager = this.createAccount("trish");
  stranger = this.createAccount("stan");
  agent = this.createAccount("agent");
  admin = this.createAccount("ada");
  org = this.createAccount("acme", "Organization");

  #lastId = 1000;
  #back = 0;
  #delay = 0;
  #random;

  constructor({ now = Date.now, random = Math.random }) {
    this.now = now;
    this.#random = random;
  }

  createAccount(login, type = "User") {
    return new Account(this, login, type);
  }

  accountNamed(login) {
    return this.accounts.find((account) => account.login.toLowerCase() === login.toLowerCase());
  }

  /** Takes `name` or a full path. Unknown owners become groups. */
  createRepo(fullName = "widgets") {
    const parts = fullName.split("/");
    const name = parts.pop();
    const owners = parts.map((_, i) => parts.slice(0, i + 1).join("/"))
      .map((path) => this.accountNamed(path) ?? this.createAccount(path, "Organization"));
    const repo = new Repo(this, owners.at(-1) ?? this.org, name);
    for (const account of [this.writer, this.otherWriter]) repo.grant(account, "developer");
    repo.grant(this.agent, "maintainer");
    repo.grant(this.admin, "owner");
    repo.grant(this.triager, "reporter");
    return repo;
  }

  /** By id, or by a name that it has or had. */
  findRepo(key) {
    if (/^\d+$/.test(key)) return this.repos.get(Number(key));
    const repos = [...this.repos.values()].filter((repo) => !repo.deleted);
    const is = (name) => name.toLowerCase() === key.toLowerCase();
    return repos.find((repo) => is(repo.fullName)) ?? repos.find((repo) => repo.formerNames.some(is));
  }

  /** When the action being taken happens. */
  get time() {
    return this.now() - this.#back;
  }

  /** When the rows that the action adds start to show in the API. */
  get showTime() {
    return this.time + this.#delay;
  }

  /** Takes synchronous actions `ms` ago. */
  ago(ms, act) {
    this.#back += ms;
    try {
      return act();
    } finally {
      this.#back -= ms;
    }
  }

  /** Notes, events and versions made by `act` keep their id and time, but show `ms` later. */
  late(ms, act) {
    this.#delay += ms;
    try {
      return act();
    } finally {
      this.#delay -= ms;
    }
  }

  nextId() {
    return ++this.#lastId;
  }

  hex(length) {
    return Array.from({ length }, () => Math.floor(this.#random() * 16).toString(16)).join("");
  }

  guid() {
    return [8, 4, 4, 4, 12].map((length) => this.hex(length)).join("-");
  }
}
