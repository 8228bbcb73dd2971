import { Item, mentions } from "./item.ts";
import { changeDelivery } from "./webhooks.ts";

export class MergeRequest extends Item {
  /** One for each head commit, oldest first. */
  versions = [];
  approvers = new Set();

  /** `fork` is true for the author's fork, or a repository. */
  constructor(repo, options) {
    const { fork, draft = false, base = "main", sha = repo.world.hex(40) } = options;
    super(repo, options, { sha, draft, base, reviewers: [] });
    this.headRepo = fork === true ? repo.fork(this.author) : fork || repo;
    this.branch = options.branch ?? `topic-${this.number}`;
    this.versions.push(this.row({ sha }));
  }

  get isPull() {
    return true;
  }

  get base() {
    return this.state.base;
  }

  announce(options) {
    if (options.reviewers) this.apply({ reviewers: options.reviewers }, this.author);
    return super.announce(options);
  }

  /** A `silent` push, such as one back to an earlier commit, leaves no note. */
  push({ by = this.author, sha = this.world.hex(40), silent = false } = {}) {
    this.require(this.state.open, "is closed, so it no longer follows its branch");
    const before = this.state.sha;
    this.begin();
    const version = this.row({ sha });
    this.versions.push(version);
    this.touch({ sha });
    const link = `/${this.repo.fullName}/-/merge_requests/${this.number}/diffs?diff_id=${version.id}`;
    const note = `added 1 commit\n\n<ul><li>${sha} - Work</li></ul>\n\n` +
      `[Compare with previous version](${link}&start_sha=${before})`;
    if (!silent) this.systemNote(note, by);
    return Object.assign(changeDelivery(this, "update", by, this.state, { oldrev: before }), { sha, before });
  }

  merge({ by } = {}) {
    this.require(this.state.open, "is already closed");
    return this.update({ status: "merged", by });
  }

  markReady({ by = this.author } = {}) {
    this.require(this.state.draft, "is not a draft");
    return this.update({ draft: false, by });
  }

  markDraft({ by = this.author } = {}) {
    return this.update({ draft: true, by });
  }

  requestReview(accounts, { by } = {}) {
    return this.update({ reviewers: [accounts].flat(), by });
  }

  /** Unlike a first request, this leaves its note in the language of whoever asks. */
  requestAgain(reviewer, { by = this.world.writer, words = "requested review from", rest = "" } = {}) {
    this.begin();
    this.systemNote(`${words} @${reviewer.login}${rest}`, by);
    const delivery = changeDelivery(this, "update", by);
    const previous = delivery.payload.reviewers;
    const current = previous.map((one) => ({ ...one, re_requested: one.id === reviewer.id }));
    delivery.payload.changes.reviewers = { previous, current };
    return delivery;
  }

  /** GitLab does this in the background after the opening. It moves `updated_at`, and leaves no note. */
  prepare() {
    this.change({ preparedAt: this.begin() });
  }

  retarget(base, { by = this.author } = {}) {
    return this.update({ base, by });
  }

  apply({ draft, reviewers, base, ...changes }, by) {
    if (draft !== undefined) {
      this.systemNote(`marked this merge request as **${draft ? "draft" : "ready"}**`, by);
      this.change({ draft });
    }
    if (reviewers) {
      this.systemNote(`requested review from ${mentions(reviewers)}`, by);
      this.touch({ reviewers: [...this.state.reviewers, ...reviewers] });
    }
    if (base) {
      this.systemNote(`changed target branch from \`${this.base}\` to \`${base}\``, by);
      this.change({ base });
    }
    super.apply(changes, by);
  }

  /**
   * GitLab publishes each of `comments` (`{ path, line, body }`), then the summary, then the approval, and
   * sends a delivery for each. This returns the last, with all of them in `deliveries`.
   */
  review({ by = this.world.writer, state = "commented", body, comments = [] } = {}) {
    const deliveries = comments.map(({ body, path, line, side }) =>
      this.comment(body, {
        by,
        position: { path, line, side, base_sha: this.baseSha, head_sha: this.state.sha },
      })
    );
    if (body) deliveries.push(this.comment(body, { by }));
    if (state === "approved") deliveries.push(this.approve({ by }));
    this.require(deliveries.length > 0, "cannot have an empty review");
    return Object.assign(deliveries.at(-1), { deliveries });
  }

  approve({ by = this.world.writer } = {}) {
    this.begin();
    this.approvers.add(by);
    this.systemNote("approved this merge request", by);
    return changeDelivery(
      this,
      this.approvers.size < this.repo.approvalsRequired ? "approval" : "approved",
      by,
    );
  }

  unapprove({ by = this.world.writer } = {}) {
    this.begin();
    this.approvers.delete(by);
    this.systemNote("unapproved this merge request", by);
    return changeDelivery(this, "unapproved", by);
  }
}
