import type { Account } from "./account.ts";
import type { World } from "./world.ts";

export const REACTIONS = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

export type Reaction = { id: number; by: Account; content: string; createdAt: number };

/** On an item, a comment, a review or a line comment. They cause no delivery. */
export class Reactions {
  /** Oldest first. */
  all: Reaction[] = [];

  constructor(private world: World) {}

  /** Such as `["eyes"]`. */
  get contents() {
    return this.all.map(({ content }) => content);
  }

  find(content: string, by: Account) {
    return this.all.find((reaction) => reaction.content === content && reaction.by === by);
  }

  /** An account has each kind once. */
  add(content: string, by: Account) {
    const { world } = this;
    if (!this.find(content, by)) this.all.push({ id: world.nextId(), by, content, createdAt: world.time });
    return this.find(content, by)!;
  }

  remove(reaction?: Reaction) {
    this.all = this.all.filter((other) => other !== reaction);
  }
}
