import type { Hook } from "../webhooks/hook.ts";
import type { Account } from "./account.ts";
import type { Comment } from "./comment.ts";
import { History, insertByTime, type View } from "./history.ts";
import { type IssueEvent, Item, type OpenOptions } from "./item.ts";
import type { LineComment } from "./line-comment.ts";
import { Pull, type PullOptions } from "./pull.ts";
import type { World } from "./world.ts";

export type Role = "admin" | "maintain" | "write" | "triage" | "read" | "none";
export type Label = { id: number; name: string; color: string };
export type RepoOptions = { private?: boolean; labels?: string[]; parent?: Repo };
type Push = { type: string; ref: string; before: string; after: string; actor: Account };
export type Activity = Push & { id: number; createdAt: number; showsAt: number };

const CACHE_LIMIT = 500;

/** A repository. It and its first collaborators have always existed, whatever the read lag. */
export class Repo {
  id: number;
  nodeId: string;
  parent?: Repo;
  createdAt: number;
  history;
  /** By lower-case name. */
  labels = new Map<string, Label>();
  /** Item `n` is at index `n - 1`. */
  items: Item[] = [];
  /** These lists are oldest first. */
  events: IssueEvent[] = [];
  comments: Comment[] = [];
  lineComments: LineComment[] = [];
  activity: Activity[] = [];
  activityByRef = new Map<string, Activity[]>();
  hooks: Hook[] = [];
  /** Its real branches, where a test has put git behind it. */
  git?: { tip(branch: string): string | undefined; contains(base: string, head: string): boolean };

  #forks = new Map<Account, Repo>();
  #cache = new Map();
  #cachedUnder?: object;
  #settlesAt = -Infinity;

  constructor(public world: World, owner: Account, name: string, options: RepoOptions = {}) {
    this.id = 500_001 + world.repos.size;
    this.nodeId = `R_${this.id}`;
    this.parent = options.parent;
    this.createdAt = world.time;
    const roles = new Map<Account, { role: Role; name?: string }>(
      options.parent ? [] : [
        [world.agent, { role: "write" }],
        [world.writer, { role: "write" }],
        [world.otherWriter, { role: "write" }],
        [world.admin, { role: "admin" }],
        [world.triager, { role: "triage" }],
      ],
    );
    this.history = new History(world, {
      owner,
      name,
      roles,
      private: options.private ?? false,
      hasIssues: true,
      hasPulls: true,
      archived: false,
      blocked: false,
      deleted: false,
      pushedAt: null as number | null,
    }, -Infinity);
    world.repos.set(this.id, this);
    world.nodes.set(this.nodeId, this);
    this.claimName();
    for (const label of options.labels ?? []) this.addLabel(label);
  }

  get owner() {
    return this.history.latest.owner;
  }

  get name() {
    return this.history.latest.name;
  }

  get fullName() {
    return `${this.owner.login}/${this.name}`;
  }

  fullNameIn(view: View) {
    const { owner, name } = this.history.in(view)!;
    return `${owner.loginIn(view) ?? "ghost"}/${name}`;
  }

  openIssue(options: OpenOptions = {}) {
    return new Item(this, options).announce(options.labels);
  }

  openPull(options: PullOptions = {}) {
    return new Pull(this, options).announce(options.labels);
  }

  /** The account's fork, made on first use. */
  fork(owner: Account) {
    const options = { parent: this, private: this.history.latest.private };
    if (!this.#forks.has(owner)) this.#forks.set(owner, new Repo(this.world, owner, this.name, options));
    return this.#forks.get(owner)!;
  }

  /** Returns the existing label if one has this name in any letter case. */
  addLabel(name: string) {
    const key = name.toLowerCase();
    if (!this.labels.has(key)) {
      this.labels.set(key, { id: this.id * 1000 + this.labels.size, name, color: "ededed" });
      this.touch();
    }
    return this.labels.get(key)!;
  }

  /** `name` makes it a custom role based on `role`. */
  grant(account: Account, role: Role, name?: string) {
    this.set({ roles: new Map(this.history.latest.roles).set(account, { role, name }) });
  }

  roleOf(account: Account, view = this.world.snapshot()): { role: Role; name?: string } {
    const state = this.history.in(view)!;
    if (account === state.owner) return { role: "admin" };
    if (account.type === "Bot") return { role: "none" };
    const granted = state.roles.get(account);
    if (granted && granted.role !== "none") return granted;
    const inherited = this.parent && this.parent.roleOf(account, view).role !== "none";
    return { role: !state.private || inherited ? "read" : "none" };
  }

  canWrite(account: Account, view?: View) {
    return ["admin", "maintain", "write"].includes(this.roleOf(account, view).role);
  }

  rename(name: string) {
    this.transfer(this.owner, name);
  }

  transfer(owner: Account, name = this.name) {
    this.set({ owner, name });
    this.claimName();
  }

  delete() {
    this.set({ deleted: true });
  }

  /** Changes `private`, `hasIssues`, `hasPulls`, `archived`, `blocked` or `deleted`. */
  set(changes) {
    this.history.change(changes);
    this.touch();
  }

  claimName() {
    this.world.repoNames.set(this.fullName.toLowerCase(), this);
  }

  recordPush(push: Push) {
    const { world } = this;
    const entry = { ...push, id: world.nextId(), createdAt: world.time, showsAt: world.showTime };
    if (!this.activityByRef.has(push.ref)) this.activityByRef.set(push.ref, []);
    insertByTime(this.activityByRef.get(push.ref)!, entry);
    insertByTime(this.activity, entry);
    this.set({ pushedAt: Math.max(world.time, this.history.latest.pushedAt ?? -Infinity) });
  }

  /** Must follow every change. A fork shows in its parent's pull requests, so it touches that too. */
  touch() {
    if (this.#cache.size > 0) this.#cache.clear();
    this.#settlesAt = Math.max(this.#settlesAt, this.world.showTime);
    this.parent?.touch();
  }

  /** Remembers a value until the next change. A view that some change has yet to reach is not cached. */
  cached<Value>(view: View, key: string, compute: () => Value): Value {
    const { lastWideChange } = this.world;
    if (view.at < this.#settlesAt || view.at < lastWideChange.at) return compute();
    if (this.#cachedUnder !== lastWideChange || this.#cache.size > CACHE_LIMIT) this.#cache.clear();
    this.#cachedUnder = lastWideChange;
    if (!this.#cache.has(key)) this.#cache.set(key, compute());
    return this.#cache.get(key);
  }
}
