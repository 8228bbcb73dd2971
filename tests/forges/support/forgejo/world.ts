import { Repo } from "./repo.ts";

const LEVELS = ["none", "read", "write", "admin", "owner"];

export const atLeast = (level, least) => LEVELS.indexOf(level) >= LEVELS.indexOf(least);
export const highest = (levels) => LEVELS.findLast((level) => levels.includes(level)) ?? "none";

/** A user or an organisation. */
export class Account {
  deleted = false;
  hooks = [];
  teams = [];

  constructor(world, login, type = "User") {
    Object.assign(this, { world, login, type, id: world.accounts.push(this) + 1 });
    if (type === "Organization") this.owners = this.createTeam("Owners", "owner");
  }

  rename(login) {
    this.login = login;
    for (const repo of this.world.repos.values()) if (repo.owner === this) repo.claimName();
  }

  delete() {
    this.deleted = true;
  }

  /** `rights` is `admin`, or a level for each unit, such as `{ code: "write", wiki: "read" }`. */
  createTeam(name, rights, { members = [], repos = [] } = {}) {
    const team = new Team(this, name, rights, members, repos);
    this.teams.push(team);
    return team;
  }
}

class Team {
  constructor(org, name, rights, members, repos) {
    Object.assign(this, { org, name, rights, members: new Set(members), repos: new Set(repos) });
    this.id = org.world.teams.push(this);
  }

  get units() {
    const { rights } = this;
    return typeof rights === "string" ? { code: rights, issues: rights, pulls: rights } : rights;
  }

  /** One level for all its units: the lowest that it has on Forgejo, and none on Gitea. */
  get flat() {
    if (typeof this.rights === "string") return this.rights;
    if (this.org.world.flavour === "gitea") return "none";
    return LEVELS.find((level) => level !== "none" && Object.values(this.rights).includes(level)) ?? "none";
  }

  covers(repo) {
    return this === this.org.owners || this.repos.has(repo);
  }
}

/** What exists on the simulated Forgejo, and its clock. */
export class World {
  /** `forgejo` or `gitea`: they sum up a team's rights differently. */
  flavour = "forgejo";
  accounts = [];
  teams = [];
  repos = new Map();
  /** Current and former full names, in lower case. */
  repoNames = new Map();
  /** Timeline entries and line comments share their ids. */
  entries = new Map();

  org = new Account(this, "acme", "Organization");
  writer = new Account(this, "wendy");
  stranger = new Account(this, "stan");
  agent = new Account(this, "agent");
  otherWriter = new Account(this, "walter");
  admin = new Account(this, "ada");
  /** A stranger to a repository until `repo.grant(triager, "triage")`. */
  triager = new Account(this, "trish");
  bot = { id: -2, login: "forgejo-actions", type: "Bot" };

  #ids = {};
  #seed;
  #pastTime;
  #delay = 0;

  constructor({ now = Date.now, random = Math.random }) {
    this.now = now;
    this.#seed = Math.floor(random() * 2 ** 32);
    this.org.owners.members.add(this.admin);
  }

  /** When the act being taken happens. Forgejo keeps whole seconds. */
  get time() {
    return Math.floor((this.#pastTime ?? this.now()) / 1000) * 1000;
  }

  /** When its timeline entry, and the `updated_at` that goes with it, start to show. */
  get showTime() {
    return this.#delay ? (this.#pastTime ?? this.now()) + this.#delay : -Infinity;
  }

  /** Takes synchronous acts `ms` ago. Take the oldest first, as ids rise in call order. */
  ago(ms, act) {
    const outer = this.#pastTime;
    this.#pastTime = this.now() - ms;
    try {
      return act();
    } finally {
      this.#pastTime = outer;
    }
  }

  /** The entries of `act` show `ms` later. The real server does this to pushes, whose head shows at once. */
  late(ms, act) {
    const outer = this.#delay;
    this.#delay = ms;
    try {
      return act();
    } finally {
      this.#delay = outer;
    }
  }

  createAccount(login, type) {
    return new Account(this, login, type);
  }

  accountNamed(login) {
    return this.accounts.find((one) => !one.deleted && one.login.toLowerCase() === login.toLowerCase());
  }

  /** Takes `name` or `owner/name`. An unknown owner becomes an organisation. */
  createRepo(fullName = "widgets", options) {
    const [name, login] = fullName.split("/").reverse();
    const owner = login ? this.accountNamed(login) ?? this.createAccount(login, "Organization") : this.org;
    owner.owners?.members.add(this.admin);
    return new Repo(this, owner, name, options);
  }

  nextId(table) {
    return this.#ids[table] = (this.#ids[table] ?? 0) + 1;
  }

  hex(length) {
    let text = "";
    while (text.length < length) {
      this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0;
      text += this.#seed.toString(16).padStart(8, "0");
    }
    return text.slice(0, length);
  }

  guid() {
    return [8, 4, 4, 4, 12].map((length) => this.hex(length)).join("-");
  }
}
