import { commentRow, issueRow } from "../rest/rows.ts";
import { delivery } from "../webhooks/delivery.ts";
import type { Account } from "./account.ts";
import { History, type View } from "./history.ts";
import type { By, Item } from "./item.ts";
import { Reactions } from "./reactions.ts";
import { written } from "./text.ts";

/** A comment in an item's conversation. Editing or deleting it leaves the item's `updated_at` alone. */
export class Comment {
  id: number;
  nodeId: string;
  createdAt: number;
  history;
  reactions: Reactions;
  #showsAt: number;

  constructor(public item: Item, public author: Account, body: string) {
    const { world } = item;
    this.id = world.nextId();
    this.nodeId = `IC_${this.id}`;
    this.createdAt = world.time;
    this.#showsAt = world.showTime;
    this.reactions = new Reactions(world);
    this.history = new History(world, { ...written(body, author, this.createdAt), deleted: false });
    world.nodes.set(this.nodeId, this);
  }

  /** Undefined while the API does not show it. */
  stateIn(view: View) {
    const state = this.history.in(view);
    return this.#showsAt <= view.at && !state?.deleted && this.item.stateIn(view) ? state : undefined;
  }

  edit(body: string, { by = this.author }: By = {}) {
    const earlier = this.history.latest;
    this.history.change(written(body, by, this.item.world.time, earlier));
    this.item.repo.touch();
    return this.deliver("edited", by, { changes: { body: { from: earlier.body } } });
  }

  delete({ by = this.author }: By = {}) {
    this.item.require(!this.history.latest.deleted, `has no comment ${this.id}`);
    this.history.change({ deleted: true });
    this.item.change({ commentCount: this.item.state.commentCount - 1 }, true);
    return this.deliver("deleted", by);
  }

  deliver(action: string, by: Account, more?: object) {
    const { item } = this;
    const fields = (view: View) => ({
      issue: issueRow(item, view),
      comment: commentRow(this, view),
      ...more,
    });
    const ids = { item, comment: this, commentId: this.id, nodeId: this.nodeId };
    return delivery({ event: "issue_comment", action, by, repo: item.repo, fields }, ids);
  }
}
