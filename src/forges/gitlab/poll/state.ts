import type { ItemType } from "../../../gate/event.ts";
import type { Topic } from "../../../gate/rule.ts";
import type { RepoState } from "../../polling/source.ts";

/** An item that has changed lately. All times are on GitLab's clock. */
export interface Stirred {
  /** The latest that it can have changed without moving `updated_at` again. */
  quietFrom: number;
  /** Acts from this time on are read again. */
  since: number;
  /** Those of them that are handled, with their times. */
  seen: Record<string, number>;
  /** At the next read, acts before this time were there before watching began. */
  countsFrom?: number;
  /** Absent until it has been read after its latest change. */
  readAt?: number;
}

export interface ProjectState extends RepoState {
  /** Since when each topic has been wanted. */
  floors: Partial<Record<Topic, number>>;
  /** By number. */
  stirred: Record<ItemType, Record<string, Stirred>>;
}
