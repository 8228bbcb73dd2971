import { lineCommentRow, pullRow } from "../rest/rows.ts";
import { delivery } from "../webhooks/delivery.ts";
import type { Account } from "./account.ts";
import { History, type View } from "./history.ts";
import type { By } from "./item.ts";
import type { Pull } from "./pull.ts";
import { Reactions } from "./reactions.ts";
import type { Review } from "./review.ts";
import { written } from "./text.ts";

export type LineOptions = {
  body: string;
  path?: string;
  line?: number;
  side?: "old" | "new";
  hunk?: string;
  replyTo?: LineComment;
};

/** A comment on the diff. It has its id and `created_at` from its draft, and shows once its review does. */
export class LineComment {
  id: number;
  nodeId: string;
  item: Pull;
  author: Account;
  createdAt: number;
  path: string;
  line: number;
  side: string;
  hunk: string;
  /** Of the comment that opens a thread. */
  resolved = false;
  sha: string;
  replyTo?: LineComment;
  reactions: Reactions;
  history;

  constructor(
    public review: Review,
    { body, path = "src/app.ts", line = 1, side = "new", hunk = "@@ -1 +1 @@", replyTo }: LineOptions,
  ) {
    const { item, author } = review;
    const { world } = item;
    this.id = world.nextId();
    this.nodeId = `PRRC_${this.id}`;
    this.item = item;
    this.author = author;
    this.createdAt = world.time;
    this.path = replyTo?.path ?? path;
    this.line = replyTo?.line ?? line;
    this.side = replyTo?.side ?? side;
    this.hunk = replyTo?.hunk ?? hunk;
    this.sha = item.state.sha;
    this.replyTo = replyTo;
    this.reactions = new Reactions(world);
    this.history = new History(world, { ...written(body, author, this.createdAt), deleted: false });
    world.nodes.set(this.nodeId, this);
  }

  /** Undefined while the API does not show it. */
  stateIn(view: View) {
    const state = this.history.in(view);
    return this.review.stateIn(view)?.submittedAt !== undefined && !state?.deleted ? state : undefined;
  }

  /** Submitting the review moves it. */
  updatedAtIn(view: View) {
    return Math.max(this.history.in(view)!.revisions[0].at, this.review.history.in(view)!.submittedAt ?? 0);
  }

  /** Null once a push has outdated it, which here any push does. */
  lineIn(view: View) {
    return this.item.history.in(view).sha === this.sha ? this.line : null;
  }

  /** A reply is a review of its own, without a summary. */
  reply(body: string, { by }: By = {}) {
    return this.item.commentOnLine(body, { by, replyTo: this });
  }

  edit(body: string, { by = this.author }: By = {}) {
    const earlier = this.history.latest;
    this.history.change(written(body, by, this.item.world.time, earlier));
    this.item.repo.touch();
    return this.deliver("edited", by, { changes: { body: { from: earlier.body } } });
  }

  delete({ by = this.author }: By = {}) {
    this.history.change({ deleted: true });
    this.item.repo.touch();
    return this.deliver("deleted", by);
  }

  deliver(action: string, by: Account, more?: object) {
    const { item } = this;
    const fields = (view: View) => ({
      comment: lineCommentRow(this, view),
      pull_request: pullRow(item, view),
      ...more,
    });
    const ids = { item, comment: this, commentId: this.id, reviewId: this.review.id };
    return delivery({ event: "pull_request_review_comment", action, by, repo: item.repo, fields }, ids);
  }
}
