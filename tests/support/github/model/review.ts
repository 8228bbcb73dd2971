import { pullRow, reviewRow } from "../rest/rows.ts";
import { delivery } from "../webhooks/delivery.ts";
import type { Account } from "./account.ts";
import { History, type View } from "./history.ts";
import type { By } from "./item.ts";
import { LineComment, type LineOptions } from "./line-comment.ts";
import type { Pull } from "./pull.ts";
import { Reactions } from "./reactions.ts";
import { written } from "./text.ts";

export type SubmitOptions = {
  state?: "approved" | "changes_requested" | "commented";
  body?: string | null;
  comments?: LineOptions[];
};

export class Review {
  id: number;
  nodeId: string;
  createdAt: number;
  history;
  comments: LineComment[] = [];
  reactions: Reactions;
  #showsAt: number;

  constructor(public item: Pull, public author: Account, body: string | null) {
    const { world } = item;
    this.id = world.nextId();
    this.nodeId = `PRR_${this.id}`;
    this.createdAt = world.time;
    this.#showsAt = world.showTime;
    this.reactions = new Reactions(world);
    this.history = new History(world, {
      ...written(body, author, this.createdAt),
      state: "pending",
      sha: item.state.sha,
      submittedAt: undefined as number | undefined,
    });
    world.nodes.set(this.nodeId, this);
  }

  /** Undefined while the API does not show it. */
  stateIn(view: View) {
    return this.#showsAt <= view.at && this.item.stateIn(view) ? this.history.in(view) : undefined;
  }

  /** Drafts a line comment. */
  comment(options: LineOptions) {
    this.item.require(this.history.latest.state === "pending", `has no pending review ${this.id}`);
    const comment = new LineComment(this, options);
    this.comments.push(comment);
    this.item.repo.lineComments.push(comment);
    return comment;
  }

  /** `lineComments` are the further deliveries that it causes, one for each. */
  submit({ state = "commented", body = this.history.latest.body, comments = [] }: SubmitOptions = {}) {
    const { world } = this.item;
    this.item.require(this.history.latest.state === "pending", `has no pending review ${this.id}`);
    for (const comment of comments) this.comment(comment);
    if (world.showTime > world.time) this.#showsAt = world.showTime;
    this.history.change({ state, submittedAt: world.time, ...written(body, this.author, world.time) });
    this.item.change({}, world.quirks.reviewsKeepUpdatedAt);
    const submitted = this.#deliver("submitted", this.author);
    const lineComments = this.comments.map((comment) => comment.deliver("created", this.author));
    return Object.assign(submitted, { lineComments });
  }

  edit(body: string, { by = this.author }: By = {}) {
    const earlier = this.history.latest;
    this.history.change(written(body, by, this.item.world.time, earlier));
    this.item.repo.touch();
    return this.#deliver("edited", by, { changes: { body: { from: earlier.body } } });
  }

  dismiss({ by = this.item.world.writer }: By = {}) {
    const { state } = this.history.latest;
    this.item.require(state !== "pending" && state !== "dismissed", `cannot dismiss a ${state} review`);
    this.history.change({ state: "dismissed" });
    this.item.change({}, this.item.world.quirks.reviewsKeepUpdatedAt);
    const dismissal = { state, review_id: this.id, dismissal_message: "Dismissed" };
    this.item.record("review_dismissed", by, { dismissal });
    return this.#deliver("dismissed", by);
  }

  #deliver(action: string, by: Account, more?: object) {
    const { item } = this;
    const { state, body, sha } = this.history.latest;
    const stale = item.world.quirks.staleReviewLabels ? { labels: [] } : {};
    // Unlike REST, a webhook gives the state in lower case and an empty body as null.
    const fields = (view: View) => ({
      review: { ...reviewRow(this, view), state, body },
      pull_request: { ...pullRow(item, view), ...stale },
      ...more,
    });
    const ids = { item, review: this, reviewId: this.id, nodeId: this.nodeId, sha };
    return delivery({ event: "pull_request_review", action, by, repo: item.repo, fields }, ids);
  }
}
