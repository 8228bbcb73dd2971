// What a forge supplies to the poll door. The door decides when to read, and keeps the state.
import type { Event } from "../../gate/event.ts";
import type { Topic } from "../../gate/rule.ts";
import type { Log } from "../../system/log.ts";
import type { Cursor } from "./cursor.ts";

/** Which repositories a connection polls. */
export interface Wanted {
  /** Names and `owner/*`, as configured. Absent when the source discovers them. */
  repos?: string[];
  /** Other connections are given the same `repos`, so this one polls those that it has, and misses no others. */
  shared?: boolean;
}

/** That a connection is polled. The source is loaded only when polling starts. */
export interface Polling extends Wanted {
  open(): Promise<Source>;
  /** The latest cycle that this process ended: the time at which it began, and how long ago that really is. */
  lastCycle?: { at: number; age(): number };
}

export interface Source<State extends RepoState = RepoState> {
  /** The forge's host name, as in `Repo.host`. */
  readonly host: string;
  /** What its rows in the store are filed under, if not the forge's name and `host`. */
  readonly keyPrefix?: string;
  readonly feeds: Feed<State>[];
  /** The names of the feeds that carry these topics. No others are read. */
  feedsFor(topics: Set<Topic>): Set<string>;
  /** The state of a repository that has never been read. */
  newState(name: string): State;
  /** Where a name leads now. */
  resolve(name: string): Promise<RepoIds>;
  /** What `owner/*` stands for now: the repositories of a user, an organisation, or a group and its subgroups. */
  reposOf(owner: string): Promise<Listed[]>;
  /** Present if the credential is granted certain repositories, as an App's installation is. */
  readonly grant?: Grant;
  /**
   * Which of many repositories changed, cheaply, by name. One that is missing from the result is read to find out.
   * The door remembers the answers, so a list that spans repositories need only be read from `since` on, which
   * is on the forge's clock and includes the overlap.
   */
  hints?(repos: Listed[], since: number, log: Log): Promise<Map<string, Hint>>;
  /** How many repositories `hints` can afford in each `interval` and in `time`, where each one costs. */
  hintsPer?(interval: number, time: number): number;
}

export interface Grant {
  /** The same in every process. */
  id: string;
  list(): Promise<Listed[]>;
  /** What to tell the operator when the list is empty. */
  whenEmpty: string;
}

export interface RepoIds {
  id: string;
  /** A second id, where the forge's lookups need one. */
  nodeId?: string;
}

export interface Listed {
  name: string;
  /** Absent until the name has been resolved. */
  ids?: RepoIds;
  /** A repository made since the last listing is watched from this time on. */
  createdAt?: number;
  /** Why `owner/*` does not stand for it after all. */
  leftOut?: string;
}

export interface Hint {
  /** Where the name leads, if the answer shows that. */
  ids?: RepoIds;
  /** By feed, when anything in it last moved. A feed that is left out has not moved from `since` on. */
  movedAt: Record<string, number>;
}

/** A repository or one of its feeds that could not be read. */
export interface Failure {
  reason: string;
  since: number;
  count: number;
  retryAt: number;
  /** How long before `retryAt` it failed. */
  backoff?: number;
  /** As in the poller that it failed in. A start and a passing `doctor` each begin a new one. */
  round?: string;
  /** The forge did not answer, or was at fault itself. */
  passing?: true;
}

/** What polling remembers about one repository. A forge may add to it. */
export interface RepoState {
  name: string;
  /** By feed. */
  cursors: Partial<Record<string, Cursor>>;
  failures: Record<string, Failure>;
  /** The last request that polling found here had come by webhook already. */
  byWebhook?: boolean;
  /** When a backlog last turned out to be longer than the forge lists. */
  gapAt?: number;
}

/** A repository as one cycle sees it. */
export interface Watched<State extends RepoState = RepoState> extends RepoIds {
  /** The name it is configured or listed under. */
  listedAs: string;
  /** A feed moves its position here; the door saves that once the events are stored. */
  state: State;
  /** The feeds that have started or ended since the repository was last read. */
  armed: string[];
}

/** One thing to read in a repository. Most are lists, which have a cursor and take turns in the sweep. */
export interface Feed<State extends RepoState = RepoState> {
  name: string;
  /** Set if it is no list, but is read after that feed, from what that one found. */
  follows?: string;
  /** It takes no turn in the sweep, as a hint misses nothing in it that another feed would not find. */
  hintSuffices?: boolean;
  isArmed(state: State): boolean;
  /** Starts it at `floor`, or ends it for `undefined`. */
  arm(state: State, floor: number | undefined): void;
  /** Whether it is to be read whatever the hint says, as soon as the budget allows. */
  isDue?(state: State): boolean;
  /** `topics` are those that the rules listen for. */
  read(repo: Watched<State>, topics: Set<Topic>): Promise<FeedResult>;
}

export interface FeedResult {
  events: Event[];
  notModified?: boolean;
  gap?: boolean;
  /** A row that may be new could not be read. */
  skipped?: boolean;
  /** What cut the read short. The events and the position are good as far as they go. */
  error?: unknown;
}
