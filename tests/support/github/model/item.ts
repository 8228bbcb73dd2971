import { delivery } from "../webhooks/delivery.ts";
import { issueRow, labelRow, userRow } from "../rest/rows.ts";
import type { Account } from "./account.ts";
import { Comment } from "./comment.ts";
import { History, insertByTime, type View } from "./history.ts";
import { Reactions } from "./reactions.ts";
import type { Label, Repo } from "./repo.ts";
import type { Team } from "./team.ts";
import { written } from "./text.ts";

/** Who acts. The simulator does not check that they may. */
export type By = { by?: Account };
export type OpenOptions = By & { title?: string; body?: string | null; labels?: string[] };
export type IssueEvent = {
  id: number;
  nodeId: string;
  type: string;
  item: Item;
  actor: Account;
  createdAt: number;
  showsAt: number;
  label?: Label;
  /** Who was assigned, or asked for a review. */
  assignee?: Account;
  reviewer?: Account | Team;
  rename?: { from: string; to: string };
  retarget?: { from: string; to: string };
  commit?: string;
  dismissal?: { state: string; review_id: number; dismissal_message: string };
};

/** An issue, and what a pull request shares with one. An action GitHub would not take throws. */
export class Item {
  id: number;
  nodeId: string;
  number: number;
  author: Account;
  createdAt: number;
  history;
  events: IssueEvent[] = [];
  comments: Comment[] = [];
  reactions: Reactions;
  /** It then takes no reactions, even from writers. */
  locked = false;

  constructor(public repo: Repo, { by = repo.world.writer, title, body, labels = [] }: OpenOptions, more?) {
    const { world } = repo;
    this.id = world.nextId();
    this.nodeId = `${this.isPull ? "PR" : "I"}_${this.id}`;
    this.number = repo.items.push(this);
    this.author = by;
    this.createdAt = world.time;
    this.reactions = new Reactions(world);
    this.history = new History(world, {
      title: title ?? `Title ${this.number}`,
      ...written(body === undefined ? `Body ${this.number}` : body, by, this.createdAt),
      labels: labels.map((name) => repo.addLabel(name)),
      assignees: [],
      open: true,
      deleted: false,
      closedAt: null,
      updatedAt: this.createdAt,
      commentCount: 0,
      ...more,
    });
    world.nodes.set(this.nodeId, this);
    repo.touch();
  }

  get isPull() {
    return false;
  }

  get world() {
    return this.repo.world;
  }

  get state() {
    return this.history.latest;
  }

  /** Undefined before it was opened and once it is deleted. */
  stateIn(view: View) {
    const state = this.history.in(view);
    return state?.deleted ? undefined : state;
  }

  hasLabel(name: string) {
    return this.state.labels.includes(this.repo.labels.get(name.toLowerCase()));
  }

  /** Labels given at creation are applied in the author's name, whoever that is, as a template does. */
  announce(labels: string[] = []) {
    const opened = this.deliver("opened", this.author, {
      item: this,
      number: this.number,
      sha: this.state.sha,
    });
    const labeled = labels.map((name) => this.#labelEvent("labeled", this.repo.addLabel(name), this.author));
    return Object.assign(opened, { labeled });
  }

  label(name: string, { by = this.world.writer }: By = {}) {
    this.require(!this.hasLabel(name), `already has the label ${name}`);
    const label = this.repo.addLabel(name);
    const { labelsKeepUpdatedAt, updatedAtTrailsLabels: trail } = this.world.quirks;
    const trailing = trail ? { updatedAt: this.world.time + trail } : {};
    this.change({ labels: [...this.state.labels, label], ...trailing }, labelsKeepUpdatedAt);
    return this.#labelEvent("labeled", label, by);
  }

  /** A second `labeled` event for a label that is there, as two requests at once can cause. */
  labelAgain(name: string, { by = this.world.writer }: By = {}) {
    this.require(this.hasLabel(name), `does not have the label ${name}`);
    return this.#labelEvent("labeled", this.repo.addLabel(name), by);
  }

  unlabel(name: string, { by = this.world.writer }: By = {}) {
    this.require(this.hasLabel(name), `does not have the label ${name}`);
    const label = this.repo.addLabel(name);
    const labels = this.state.labels.filter((other) => other !== label);
    this.change({ labels }, this.world.quirks.labelsKeepUpdatedAt);
    return this.#labelEvent("unlabeled", label, by);
  }

  assign(assignee: Account, { by = this.world.writer }: By = {}) {
    this.require(!this.state.assignees.includes(assignee), `is already assigned to ${assignee.login}`);
    this.change({ assignees: [...this.state.assignees, assignee] });
    return this.#assignEvent("assigned", assignee, by);
  }

  unassign(assignee: Account, { by = this.world.writer }: By = {}) {
    this.require(this.state.assignees.includes(assignee), `is not assigned to ${assignee.login}`);
    this.change({ assignees: this.state.assignees.filter((other) => other !== assignee) });
    return this.#assignEvent("unassigned", assignee, by);
  }

  close({ by = this.world.writer, reason = "completed" }: By & { reason?: string } = {}) {
    this.require(this.state.open, "is already closed");
    const closedAt = this.world.time - (this.world.quirks.lateCloseEvent ? 1000 : 0);
    this.change({ open: false, reason, closedAt, updatedAt: Math.max(closedAt, this.state.updatedAt) });
    return this.deliver("closed", by, this.record("closed", by));
  }

  reopen({ by = this.world.writer }: By = {}) {
    this.require(!this.state.open && !this.state.merge, "cannot be reopened");
    this.change({ open: true, reason: "reopened", closedAt: null });
    return this.deliver("reopened", by, this.record("reopened", by));
  }

  edit(body: string | null, { by = this.author }: By = {}) {
    const from = this.state.body;
    this.change(written(body, by, this.world.time, this.state));
    return this.deliver("edited", by, {}, () => ({ changes: { body: { from } } }));
  }

  retitle(title: string, { by = this.author }: By = {}) {
    const from = this.state.title;
    this.change({ title });
    const ids = this.record("renamed", by, { rename: { from, to: title } });
    return this.deliver("edited", by, ids, () => ({ changes: { title: { from } } }));
  }

  comment(body: string, { by = this.world.writer }: By = {}) {
    const comment = new Comment(this, by, body);
    insertByTime(this.comments, comment);
    insertByTime(this.repo.comments, comment);
    this.change({ commentCount: this.state.commentCount + 1 });
    return comment.deliver("created", by);
  }

  delete({ by = this.world.admin }: By = {}) {
    this.change({ deleted: true });
    return this.deliver("deleted", by);
  }

  change(changes, keepUpdatedAt = false) {
    const updatedAt = Math.max(this.state.updatedAt, keepUpdatedAt ? -Infinity : this.world.time);
    this.history.change({ updatedAt, ...changes });
    this.repo.touch();
  }

  /** Adds an issue event. */
  record(type: string, actor: Account, details?: Partial<IssueEvent>) {
    const { time: createdAt, showTime: showsAt } = this.world;
    const id = this.world.nextId();
    const event = { id, nodeId: `IE_${id}`, type, item: this, actor, createdAt, showsAt, ...details };
    insertByTime(this.events, event);
    insertByTime(this.repo.events, event);
    this.repo.touch();
    return { eventId: id, nodeId: event.nodeId };
  }

  require(condition: boolean, otherwise: string) {
    if (!condition) throw new Error(`${this.repo.fullName}#${this.number} ${otherwise}`);
  }

  deliver<Ids>(action: string, by: Account, ids?: Ids, more?: (view: View) => object) {
    const event = this.isPull ? "pull_request" : "issues";
    const fields = (view: View) => ({ ...this.subject(view), ...more?.(view) });
    return delivery({ event, action, by, repo: this.repo, fields }, { item: this, ...ids });
  }

  protected subject(view: View): object {
    return { issue: issueRow(this, view) };
  }

  #assignEvent(type: string, assignee: Account, by: Account) {
    const ids = this.record(type, by, { assignee });
    return this.deliver(type, by, ids, (view) => ({ assignee: userRow(assignee, view) }));
  }

  #labelEvent(type: string, label: Label, by: Account) {
    const ids = this.record(type, by, { label });
    return this.deliver(type, by, ids, (view) => ({ label: labelRow(label, this.repo, view) }));
  }
}
