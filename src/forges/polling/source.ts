// What a forge supplies to the poll door. The door decides when to read, and keeps the state.
import type { Event } from "../../gate/event.ts";
import type { Topic } from "../../gate/rule.ts";
import type { Log } from "../../system/log.ts";
import type { Cursor } from "./cursor.ts";

/** That a connection is polled. The source is loaded only when polling starts. */
export interface Polling {
  /** As configured. Absent when the source lists them. */
  repos?: string[];
  open(): Promise<Source>;
}

export interface Source<State extends RepoState = RepoState> {
  /** The forge's host name, as in `Repo.host`. */
  readonly host: string;
  /** Names the repositories that `discover` lists, the same in every process. */
  readonly scope: string;
  readonly feeds: Feed<State>[];
  /** The names of the feeds that carry these topics. No others are read. */
  feedsFor(topics: Set<Topic>): Set<string>;
  /** The state of a repository that has never been read. */
  newState(name: string): State;
  /** Every repository that the credential is meant to poll. */
  discover(): Promise<Listed[]>;
  /** What to tell the operator when that is none. */
  readonly noneDiscovered: string;
  /** Where a name leads now. */
  resolve(name: string): Promise<RepoIds>;
  /** Which of many repositories changed, cheaply. One that is missing from the result is read to find out. */
  hints?(names: string[], log: Log): Promise<Map<string, Hint>>;
}

export interface RepoIds {
  id: string;
  /** A second id, where the forge's lookups need one. */
  nodeId?: string;
}

export interface Listed {
  name: string;
  ids?: RepoIds;
}

export interface Hint {
  ids: RepoIds;
  /** By feed, when anything in it last moved. */
  movedAt: Record<string, number>;
}

/** A repository or one of its feeds that could not be read. */
export interface Failure {
  reason: string;
  since: number;
  count: number;
  retryAt: number;
}

/** What polling remembers about one repository. A forge may add to it. */
export interface RepoState {
  name: string;
  /** By feed. */
  cursors: Partial<Record<string, Cursor>>;
  failures: Record<string, Failure>;
}

/** A repository as one cycle sees it. */
export interface Watched<State extends RepoState = RepoState> extends RepoIds {
  /** The name it is configured or listed under. */
  listedAs: string;
  /** A feed moves its position here; the door saves that once the events are stored. */
  state: State;
  /** The feeds that start or end with this cycle. */
  armed: string[];
}

/** One thing to read in a repository. Most are lists, which have a cursor and take turns in the sweep. */
export interface Feed<State extends RepoState = RepoState> {
  name: string;
  /** Set if it is no list, but is read after that feed, from what that one found. */
  follows?: string;
  isArmed(state: State): boolean;
  /** Starts it at `floor`, or ends it for `undefined`. */
  arm(state: State, floor: number | undefined): void;
  /** Whether it must be read, whatever the hint says. */
  isDue?(state: State): boolean;
  read(repo: Watched<State>): Promise<FeedResult>;
}

export interface FeedResult {
  events: Event[];
  notModified?: boolean;
  gap?: boolean;
  /** What cut the read short. The events and the position are good as far as they go. */
  error?: unknown;
}
