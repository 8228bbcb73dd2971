import { pullDetailRow, reviewerFields } from "../rest/rows.ts";
import type { Account } from "./account.ts";
import type { View } from "./history.ts";
import { type By, Item, type OpenOptions } from "./item.ts";
import type { LineOptions } from "./line-comment.ts";
import type { Repo } from "./repo.ts";
import { Review, type SubmitOptions } from "./review.ts";
import type { Team } from "./team.ts";

export type PullOptions = OpenOptions & {
  /** Opens it from the author's fork, or from the fork given. */
  fork?: boolean | Repo;
  branch?: string;
  base?: string;
  draft?: boolean;
  sha?: string;
  /** Who pushed the branch, if not the author. */
  pusher?: Account;
};

const NO_COMMIT = "0".repeat(40);

export class Pull extends Item {
  headRepo: Repo;
  branch: string;
  baseSha: string;
  /** In the order they were drafted. */
  reviews: Review[] = [];

  constructor(repo: Repo, options: PullOptions) {
    const { fork, draft = false, base = "main", sha = repo.world.hex(40) } = options;
    super(repo, options, { sha, draft, base });
    this.headRepo = fork === true ? repo.fork(this.author) : fork || repo;
    this.branch = options.branch ?? `topic-${this.number}`;
    this.baseSha = this.world.hex(40);
    this.#recordPush("branch_creation", NO_COMMIT, options.pusher ?? this.author);
  }

  override get isPull() {
    return true;
  }

  get base(): string {
    return this.state.base;
  }

  /** Pass an earlier `sha` to push back to it. */
  push({ by = this.author, force = false, sha = this.world.hex(40) } = {}) {
    this.require(this.state.open, "is closed, so it no longer follows its branch");
    const before = this.state.sha;
    this.change({ sha }, this.world.quirks.pushesKeepUpdatedAt);
    this.#recordPush(force ? "force_push" : "push", before, by);
    const ids = force ? this.record("head_ref_force_pushed", by, { commit: sha }) : {};
    return this.deliver("synchronize", by, { sha, before, ...ids }, () => ({ before, after: sha }));
  }

  /** Makes a `merged` and a `closed` event, and one delivery. `eventId` is that of `closed`. */
  merge({ by = this.world.writer }: By = {}) {
    this.require(this.state.open, "is already closed");
    const sha = this.world.hex(40);
    this.change({ merge: { by, sha } }, true);
    const { eventId } = this.record("merged", by, { commit: sha });
    const ref = `refs/heads/${this.base}`;
    this.repo.recordPush({ type: "pr_merge", ref, before: this.baseSha, after: sha, actor: by });
    return Object.assign(this.close({ by }), { mergedEventId: eventId });
  }

  markReady({ by = this.author }: By = {}) {
    this.require(this.state.draft, "is not a draft");
    this.change({ draft: false });
    return this.deliver("ready_for_review", by, this.record("ready_for_review", by));
  }

  convertToDraft({ by = this.author }: By = {}) {
    this.require(!this.state.draft, "is a draft already");
    this.change({ draft: true });
    return this.deliver("converted_to_draft", by, this.record("convert_to_draft", by));
  }

  requestReview(reviewer: Account | Team, { by = this.world.writer }: By = {}) {
    return this.#reviewerEvent("review_requested", reviewer, by);
  }

  removeReviewRequest(reviewer: Account | Team, { by = this.world.writer }: By = {}) {
    return this.#reviewerEvent("review_request_removed", reviewer, by);
  }

  /** A single comment on the diff, which GitHub wraps in a review without a summary. */
  commentOnLine(body: string, { by, ...where }: By & Partial<LineOptions> = {}) {
    return this.review({ by, comments: [{ ...where, body }] });
  }

  /** Starts a pending review, which takes its id now and causes no delivery. */
  draftReview({ by = this.world.writer, body = null }: By & SubmitOptions = {}) {
    const review = new Review(this, by, body);
    this.reviews.push(review);
    this.repo.touch();
    return review;
  }

  retarget(base: string, { by = this.author }: By = {}) {
    const retarget = { from: this.base, to: base };
    this.change({ base });
    return this.deliver("edited", by, this.record("base_ref_changed", by, { retarget }));
  }

  review(options: By & SubmitOptions = {}) {
    return this.draftReview(options).submit(options);
  }

  protected override subject(view: View) {
    return { number: this.number, pull_request: pullDetailRow(this, view) };
  }

  #reviewerEvent(type: string, reviewer: Account | Team, by: Account) {
    this.change({});
    const ids = this.record(type, by, { reviewer });
    return this.deliver(type, by, ids, (view) => reviewerFields(reviewer, view));
  }

  #recordPush(type: string, before: string, actor: Account) {
    this.headRepo.recordPush({
      type,
      ref: `refs/heads/${this.branch}`,
      before,
      after: this.state.sha,
      actor,
    });
  }
}
