import { commentRow, issueRow, pullRow, repoRow, userRow } from "./rows.ts";

/** A timeline entry or a line comment. Editing one leaves the item's `updated_at` alone. */
class Entry {
  /** As `login content`. */
  reactions = new Set();

  constructor(item, type, author, details) {
    const { world } = item;
    const times = { createdAt: world.time, updatedAt: world.time, showsAt: world.showTime };
    Object.assign(this, { item, type, author, body: "", id: world.nextId("entries"), ...times, ...details });
    world.entries.set(this.id, this);
  }

  edit(body, { by = this.author } = {}) {
    const changes = { body: { from: this.body } };
    Object.assign(this, { body, updatedAt: this.item.world.time });
    return this.deliver("edited", by, { changes });
  }

  delete({ by = this.author } = {}) {
    this.item.entries = this.item.entries.filter((entry) => entry !== this);
    this.item.world.entries.delete(this.id);
    this.deleted = true;
    this.item.touch();
    return this.deliver("deleted", by);
  }

  deliver(action, by, more) {
    const { item } = this;
    const fields = {
      issue: issueRow(item, Infinity),
      pull_request: item.isPull ? pullRow(item, Infinity) : undefined,
      comment: commentRow(this),
      is_pull: item.isPull,
      ...more,
    };
    const topic = item.isPull ? "pull_request_comment" : "issue_comment";
    const ids = { comment: this, commentId: this.id };
    return Object.assign(item.delivery("issue_comment", topic, action, by, fields), ids);
  }
}

/** An issue, and what a pull request shares with one. Nobody's right to act is checked. */
export class Item {
  labels = [];
  assignees = [];
  entries = [];
  reactions = new Set();
  open = true;
  deleted = false;
  #touches = [];

  constructor(repo, { by = repo.world.writer, title, body }) {
    const { world } = repo;
    Object.assign(this, { world, repo, author: by, createdAt: world.time, id: world.nextId("items") });
    this.number = repo.items.push(this);
    this.title = title ?? `Title ${this.number}`;
    this.body = body === undefined ? `Body ${this.number}` : body ?? "";
  }

  get isPull() {
    return false;
  }

  get state() {
    return this;
  }

  get comments() {
    return this.entries.filter(({ type }) => type === "comment");
  }

  updatedAt(now) {
    return this.#touches.findLast(({ showsAt }) => showsAt <= now)?.at ?? this.createdAt;
  }

  hasLabel(name) {
    return this.labels.includes(name);
  }

  /** The `opened` delivery, with the one for its labels in `labeled` and its assignees' in `assigned`. */
  announce({ labels = [], assignees = [] }) {
    const by = this.author;
    this.labels = [...labels];
    const entries = labels.map((label) => this.record("label", by, { label, body: "1" }));
    const assigned = assignees.map((account) => this.assign(account, { by }));
    for (const { payload } of assigned) if (payload.issue) payload.issue.updated_at = "1970-01-01T00:00:00Z";
    const labeled = labels.length ? [this.deliver("label_updated", "label", by, entries.at(-1))] : [];
    return Object.assign(this.deliver("opened", "", by), { labeled, assigned, number: this.number });
  }

  label(name, options) {
    this.require(!this.hasLabel(name), `already has the label ${name}`);
    return this.relabel({ add: [name], ...options });
  }

  unlabel(name, options) {
    this.require(this.hasLabel(name), `does not have the label ${name}`);
    return this.relabel({ remove: [name], ...options });
  }

  /** One request. If it both adds and removes, its payload lists no labels at all. */
  relabel({ add = [], remove = [], by = this.world.writer }) {
    this.labels = [...this.labels.filter((label) => !remove.includes(label)), ...add];
    const entries = [
      ...add.map((label) => this.record("label", by, { label, body: "1" })),
      ...remove.map((label) => this.record("label", by, { label })),
    ];
    const delivery = this.deliver("label_updated", "label", by, entries.at(-1));
    if (add.length && remove.length) (delivery.payload.issue ?? delivery.payload.pull_request).labels = [];
    return delivery;
  }

  clearLabels({ by = this.world.writer } = {}) {
    const delivery = this.relabel({ remove: this.labels, by });
    delivery.action = delivery.payload.action = "label_cleared";
    return delivery;
  }

  assign(assignee, { by = this.world.writer } = {}) {
    this.assignees = [...this.assignees, assignee];
    return this.deliver("assigned", "assign", by, this.record("assignees", by, { assignee }));
  }

  unassign(assignee, { by = this.world.writer } = {}) {
    this.assignees = this.assignees.filter((other) => other !== assignee);
    const entry = this.record("assignees", by, { assignee, removed: true });
    return this.deliver("unassigned", "assign", by, entry);
  }

  close({ by = this.world.writer, as = "close" } = {}) {
    this.require(this.open, "is already closed");
    this.open = false;
    return this.deliver("closed", "", by, this.record(as, by));
  }

  reopen({ by = this.world.writer } = {}) {
    this.require(!this.open && !this.merged, "cannot be reopened");
    this.open = true;
    return this.deliver("reopened", "", by, this.record("reopen", by));
  }

  /** It leaves no entry, so nothing shows who did it. */
  edit(body, { by = this.author } = {}) {
    const changes = { body: { from: this.body } };
    this.body = body ?? "";
    this.touch();
    return this.deliver("edited", "", by, undefined, { changes });
  }

  retitle(title, { by = this.author } = {}) {
    const from = this.title;
    this.title = title;
    const entry = this.record("change_title", by, { titles: [from, title] });
    return this.deliver("edited", "", by, entry, { changes: { title: { from } } });
  }

  comment(body, { by = this.world.writer } = {}) {
    const comment = this.record("comment", by, { body });
    for (const [, number] of body.matchAll(/(?:^|\s)#(\d+)\b/g)) {
      const mentioned = this.repo.items[number - 1];
      if (mentioned && mentioned !== this) mentioned.record("comment_ref", by, { source: comment });
    }
    return comment.deliver("created", by);
  }

  delete() {
    this.deleted = true;
  }

  touch() {
    const { time, showTime } = this.world;
    this.#touches.push({ at: Math.max(time, this.updatedAt(Infinity)), showsAt: showTime });
  }

  record(type, by, details) {
    const entry = new Entry(this, type, by, details);
    this.entries.push(entry);
    this.touch();
    return entry;
  }

  require(condition, otherwise) {
    if (!condition) throw new Error(`${this.repo.fullName}#${this.number} ${otherwise}`);
  }

  /** `part` tells a hook's events apart, as `label` does in `issue_label`. */
  deliver(action, part, by, entry, more) {
    const event = this.isPull ? "pull_request" : "issues";
    const topic = part ? `${this.isPull ? event : "issue"}_${part}` : event;
    const subject = this.isPull
      ? { pull_request: pullRow(this, Infinity) }
      : { issue: issueRow(this, Infinity) };
    const delivery = this.delivery(event, topic, action, by, { number: this.number, ...subject, ...more });
    return Object.assign(delivery, { eventId: entry?.id, sha: this.sha });
  }

  /** `topic` is the event that a hook must have chosen to be sent it. */
  delivery(event, topic, action, by, fields) {
    const { world, repo } = this;
    const payload = { action, ...fields, repository: repoRow(repo), sender: userRow(by) };
    return { event, topic, action, guid: world.guid(), at: world.time, by, repo, item: this, payload };
  }
}
