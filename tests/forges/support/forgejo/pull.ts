import { Item } from "./item.ts";
import { userRow } from "./rows.ts";

const WIP = /^(WIP:|\[WIP\]) */i;

/** A review's state in the API, and its word in a webhook. */
const VERDICTS = {
  approved: ["APPROVED", "approved"],
  changes_requested: ["REQUEST_CHANGES", "rejected"],
  commented: ["COMMENT", "comment"],
};

class Review {
  state = "PENDING";
  body = "";
  lines = [];

  constructor(item, author) {
    const { world, sha } = item;
    Object.assign(this, { item, author, sha, id: world.nextId("reviews"), createdAt: world.time });
  }

  addLine({ path = "src/app.ts", line = 1, side, hunk, body }, by = this.author) {
    const entry = this.item.record("code", by, { path, line, side, hunk, body, review: this });
    this.lines.push(entry);
    return entry;
  }

  submit({ state = "commented", body = this.body } = {}) {
    const { item, author } = this;
    const [shown, word] = VERDICTS[state];
    Object.assign(this, { state: shown, body: body ?? "" });
    this.entry = item.record("review", author, { body: this.body, review: this });
    const review = { type: `pull_request_review_${word}`, content: this.body };
    const delivery = item.deliver("reviewed", "review", author, this.entry, { review });
    return Object.assign(delivery, { event: `pull_request_${word}`, review: this, reviewId: this.id });
  }

  /** An answer in one of its threads. It joins this review's line comments, and is announced as a comment. */
  reply(body, { by = this.item.world.writer } = {}) {
    const [{ path, line, side, hunk }] = this.lines;
    return this.addLine({ path, line, side, hunk, body }, by).deliver("created", by);
  }
}

export class Pull extends Item {
  reviews = [];
  merged = false;

  /** `fork` is true for the author's fork, or else a repository. */
  constructor(repo, options) {
    super(repo, options);
    const { fork, draft, branch = `topic-${this.number}`, base = "main", sha = this.world.hex(40) } = options;
    Object.assign(this, { branch, base, sha });
    this.headRepo = fork === true ? repo.fork(this.author) : fork || repo;
    if (draft) this.title = `WIP: ${this.title}`;
    this.#recordPush(this.author, [sha]);
  }

  override get isPull() {
    return true;
  }

  get draft() {
    return WIP.test(this.title);
  }

  /** A closed pull request's head follows its branch too, but with no entry and no delivery. */
  push({ by = this.author, force = false, sha = this.world.hex(40) } = {}) {
    const before = this.sha;
    this.sha = sha;
    if (!this.open) return undefined;
    const entry = this.#recordPush(by, force ? [before, sha] : [sha], force);
    return Object.assign(this.deliver("synchronized", "sync", by, entry), { before });
  }

  merge({ by = this.world.writer } = {}) {
    this.merged = true;
    return this.close({ by, as: "merge_pull" });
  }

  markReady(options) {
    this.require(this.draft, "is not a draft");
    return this.retitle(this.title.replace(WIP, ""), options);
  }

  /** It replaces every push entry by one in the name of whoever changed the base. */
  retarget(base, { by = this.author } = {}) {
    this.base = base;
    const entry = this.record("change_target_branch", by);
    this.entries = this.entries.filter(({ type }) => type !== "pull_push");
    this.#recordPush(by, [this.sha]);
    return this.deliver("edited", "", by, entry, { changes: { ref: { from: base } } });
  }

  /** Of an account or a team. A team's request is delivered once for each member; `more` has the others. */
  requestReview(whom, { by = this.world.writer } = {}) {
    const entry = this.record("review_request", by, whom.members ? { team: whom } : { assignee: whom });
    const [first, ...more] = [...whom.members ?? [whom]].map((account) =>
      this.deliver("review_requested", "review_request", by, entry, { requested_reviewer: userRow(account) })
    );
    return Object.assign(first, { more });
  }

  /** A pending review. One that the API starts, as opposed to the web page, already has an entry. */
  draftReview({ by = this.world.writer, body, comments = [], throughApi = false } = {}) {
    const review = Object.assign(new Review(this, by), { body: body ?? "" });
    this.reviews.push(review);
    for (const comment of comments) review.addLine(comment);
    if (throughApi) this.record("review", by, { body: review.body, review });
    return review;
  }

  review(options = {}) {
    return this.draftReview(options).submit(options);
  }

  #recordPush(by, commit_ids, is_force_push = false) {
    return this.record("pull_push", by, { body: JSON.stringify({ is_force_push, commit_ids }) });
  }
}
