import { changeDelivery, noteDelivery } from "./webhooks.ts";

const THROTTLE = 60_000;

export const mentions = (accounts) =>
  new Intl.ListFormat("en").format(accounts.map(({ login }) => `@${login}`));

/** A comment, or a note of GitLab's own. */
class Note {
  awards = [];

  constructor(item, fields) {
    Object.assign(this, { item, system: false, updatedAt: fields.createdAt }, fields);
  }

  edit(body, { by = this.author } = {}) {
    Object.assign(this, { body, updatedAt: this.item.begin() });
    this.item.touch();
    return noteDelivery(this, "update", by);
  }

  /** GitLab sends nothing for this. */
  delete() {
    this.item.notes.splice(this.item.notes.indexOf(this), 1);
  }
}

/** An issue, and what a merge request shares with one. The simulator does not check that `by` may act. */
export class Item {
  notes = [];
  labelEvents = [];
  stateEvents = [];
  awards = [];
  /** Oldest first, each with the time `at` which it began. */
  states = [];
  /** When the latest action happened. */
  actedAt = -Infinity;
  deleted = false;

  /** `type` is such as `Task` or `Incident`. */
  constructor(repo, { by = repo.world.writer, title, body, type = "Issue", confidential = false }, more) {
    const { world } = repo;
    Object.assign(this, { repo, world, type, confidential, author: by, id: world.nextId() });
    this.number = (this.isPull ? repo.pulls : repo.issues).push(this);
    this.createdAt = this.begin();
    this.change({
      title: title ?? `Title ${this.number}`,
      body: body === undefined ? `Body ${this.number}` : body,
      labels: [],
      assignees: [],
      status: "opened",
      closedAt: null,
      ...more,
    });
  }

  get isPull() {
    return false;
  }

  get state() {
    return this.states.at(-1);
  }

  get comments() {
    return this.notes.filter((note) => !note.system);
  }

  hasLabel(name) {
    return this.state.labels.includes(name);
  }

  announce({ labels = [], assignees = [] }) {
    this.#relabel(labels, [], this.author);
    if (assignees.length) this.#assign(assignees, this.author);
    return Object.assign(changeDelivery(this, "open", this.author), { labeled: [] });
  }

  /** Takes one name, or several that are added in one change. */
  label(names, { by } = {}) {
    return this.update({ add: [names].flat(), by });
  }

  unlabel(names, { by } = {}) {
    return this.update({ remove: [names].flat(), by });
  }

  assign(accounts, { by } = {}) {
    return this.update({ assign: [accounts].flat(), by });
  }

  /** An edit that `ticks` a task's box leaves only the task's note. */
  edit(body, { by = this.author, ticks = false } = {}) {
    return this.update({ body, ticks, by });
  }

  retitle(title, { by = this.author } = {}) {
    return this.update({ title, by });
  }

  close({ by } = {}) {
    this.require(this.state.open, "is already closed");
    return this.update({ status: "closed", by });
  }

  reopen({ by } = {}) {
    this.require(this.state.status === "closed", "cannot be reopened");
    return this.update({ status: "reopened", by });
  }

  /** Any number of changes in one save, and so in one delivery. */
  update({ by = this.world.writer, ...changes }) {
    const before = this.state;
    this.begin();
    this.apply(changes, by);
    const action = { closed: "close", reopened: "reopen", merged: "merge" }[changes.status] ?? "update";
    return changeDelivery(this, action, by, before);
  }

  apply({ add = [], remove = [], assign = [], title, body, ticks, status }, by) {
    if (title !== undefined) {
      this.systemNote(`<p>changed title from <code class="idiff">${this.state.title}</code></p>`, by);
      this.change({ title });
    }
    if (body !== undefined) {
      this.systemNote(
        ticks ? "marked the checklist item **one** as completed" : "changed the description",
        by,
      );
      this.change({ body });
    }
    if (status) {
      this.stateEvents.push(this.row({ user: by, state: status }));
      const isOpen = status === "reopened";
      this.change({ status: isOpen ? "opened" : status, closedAt: isOpen ? null : this.actedAt });
    }
    if (assign.length) this.#assign(assign, by);
    this.#relabel(add, remove, by);
  }

  /** `more` is such as `{ internal: true }`. */
  comment(body, { by = this.world.writer, ...more } = {}) {
    this.begin();
    return noteDelivery(this.addNote({ body, author: by, ...more }), "create", by);
  }

  /** The new issue keeps the author, and the old one is closed. */
  moveTo(repo, { by = this.world.writer } = {}) {
    const copy = this.#copyTo(repo, this.author, "moved", by);
    copy.createdAt = this.createdAt;
    this.close({ by });
    return changeDelivery(copy, "open", by);
  }

  cloneTo(repo, { by = this.world.writer } = {}) {
    return changeDelivery(this.#copyTo(repo, by, "cloned", by), "open", by);
  }

  delete() {
    this.deleted = true;
  }

  /** Starts an action. No two on one item share a millisecond, even while the clock stands still. */
  begin() {
    return this.actedAt = Math.max(this.world.time, this.actedAt + 1);
  }

  /** A change to the item's own columns, which always moves `updated_at`. */
  change(changes, updatedAt = this.actedAt) {
    const state = { ...this.state, ...changes, updatedAt, at: this.world.time };
    this.states.push({ ...state, open: state.status === "opened" });
  }

  /** Any other change, which moves it at most once a minute. */
  touch(changes) {
    const { updatedAt } = this.state;
    this.change(changes, this.actedAt - updatedAt > THROTTLE ? this.actedAt : updatedAt);
  }

  row(fields) {
    return { id: this.world.nextId(), createdAt: this.actedAt, showsAt: this.world.showTime, ...fields };
  }

  addNote(fields) {
    const note = new Note(this, this.row(fields));
    this.notes.push(note);
    this.touch();
    return note;
  }

  systemNote(body, author) {
    return this.addNote({ body, author, system: true });
  }

  require(condition, otherwise) {
    if (!condition) throw new Error(`${this.repo.fullName}#${this.number} ${otherwise}`);
  }

  #relabel(add, remove, user) {
    for (const label of add) this.require(!this.hasLabel(label), `already has the label ${label}`);
    for (const label of remove) this.require(this.hasLabel(label), `does not have the label ${label}`);
    for (const label of add) this.labelEvents.push(this.row({ user, label, action: "add" }));
    for (const label of remove) this.labelEvents.push(this.row({ user, label, action: "remove" }));
    if (!add.length && !remove.length) return;
    this.touch({ labels: [...this.state.labels.filter((label) => !remove.includes(label)), ...add] });
  }

  #assign(accounts, by) {
    this.systemNote(`assigned to ${mentions(accounts)}`, by);
    this.touch({ assignees: [...this.state.assignees, ...accounts] });
  }

  /** Rows are copied under new ids, with their old authors and times. */
  #copyTo(repo, author, verb, by) {
    const { title, body, labels } = this.state;
    const copy = new Item(repo, { by: author, title, body }, { labels });
    copy.createdAt = copy.actedAt = this.begin();
    const renumbered = (row) => ({ ...row, id: this.world.nextId(), item: copy });
    copy.labelEvents = this.labelEvents.map(renumbered);
    copy.stateEvents = this.stateEvents.map(renumbered);
    copy.notes = this.notes.map((note) => new Note(copy, { ...renumbered(note), awards: [] }));
    copy.systemNote(`${verb} from ${this.repo.fullName}#${this.number}`, by);
    return copy;
  }
}
