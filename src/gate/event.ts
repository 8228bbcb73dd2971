import { SECOND } from "../system/clock.ts";
import type { Kind } from "./kinds.ts";

/** `command` is an operator's `postern request`. */
export type Door = "webhook" | "poll" | "command";
export type ItemType = "issue" | "pull_request";

export interface Actor {
  id: number | string;
  login: string;
  /** Another login that the forge shows for the same account. */
  alias?: string;
  bot?: boolean;
}

export interface Repo {
  host: string;
  /** Survives renames and transfers. */
  id: string;
  name: string;
  /** The name the operator configured, when the repository has since taken another. */
  alias?: string;
  /** When `name` is a project that owns the issue: the repository in it where the work is to be done. */
  repository?: string;
}

export const fullName = ({ name, repository }: Repo): string => repository ? `${name}/${repository}` : name;

/** An issue or a pull request. A partial event may leave out `labels`; match assumes the best until then. */
export interface Item {
  type: ItemType;
  number: number;
  title: string;
  body: string | null;
  labels?: string[];
  /** Of a pull request. A partial event may leave it out. */
  draft?: boolean;
  /** Given when the author needs write access too, or may have withdrawn a request. `null` is a deleted account. */
  author?: Actor | null;
  /** A pull request's head branch, or `null` if that is not the repository's own. A partial event may leave it out. */
  ownBranch?: string | null;
  /** Copied into the job as they are. */
  head?: { ref: string; sha?: string; repo?: unknown };
  base?: { ref: string };
}

/** A comment on a line of a pull request's diff, as a job carries it. */
export interface LineComment {
  id: number;
  path: string;
  line: number | null;
  body: string;
}

export interface Review {
  id: number;
  body: string | null;
  state: string;
  author_association?: string;
  /** A partial event may lack them; match assumes the best until then. */
  comments?: LineComment[];
}

/** One thing somebody did, as a door observed it, in the same shape from every forge and through either door. */
export interface Event {
  forge: string;
  /** Which of the forge's connections can answer for it, where it has several. */
  connection?: string;
  door: Door;
  /** The forge's delivery id, or the `poll-…` stand-in. */
  delivery: string;
  /** The identity, the same through either door and unique on the forge. A partial event may lack it. */
  id?: string;
  /** The identities of other events that this one's job also serves. */
  covers?: string | string[];
  /** More particular events that report the same change. It matches no rule if one of them does. */
  yieldsTo?: Pick<Event, "kind" | "invited">[];
  /** The forge must confirm this event, and fill in what it lacks, before it can be accepted. */
  partial?: true;
  /** Its door only suspects that this happened, so it leaves no history unless the forge confirms it. */
  presumed?: true;
  /** Whatever the forge needs to confirm it. */
  clues?: unknown;
  /** Whatever the forge needs to react to it, such as a comment's id. Without it, a reaction goes on the item. */
  anchor?: unknown;

  kind: Kind;
  /** The forge's own words for it, as the job reports them. */
  trigger: { event: string; action: string };
  at: number;
  /** `at` is merely when it arrived, so it may have happened much earlier. */
  undated?: true;
  /** `null` is a deleted account. A partial event may lack it. */
  actor?: Actor | null;
  repo: Repo;
  item: Item;
  /** The labels it added. A partial event may lack them. */
  added?: string[];
  /** The labels it took back. */
  removed?: string[];
  /** Whom it assigned, or asked for a review: a login, or a team as `org/team`. */
  invited?: string;
  /** Of a push: the head commits that are known to have come before its own, oldest first. */
  earlierHeads?: string[];
  comment?: { body: string; author_association?: string };
  review?: Review;
  /** It may end a review whose texts came as another event. That event's job then serves it too. */
  endsReview?: true;
  /** Of an operator's request: the id of the rule that they chose. */
  chosenRule?: string;
  /** Further top-level fields of the job. */
  extra?: Record<string, unknown>;
}

/** An event that lacks nothing, so that it can become a job. */
export type ConfirmedEvent = Event & { id: string; actor: Actor };

export const isConfirmed = (event: Event): event is ConfirmedEvent =>
  !event.partial && !!event.id && !!event.actor;

/** The parts of one act, such as "close with comment", are separate events this close together. */
export const ONE_ACT = 5 * SECOND;

export function isOneAct(a: { at: number; by?: Actor["id"] }, { at, actor }: Event): boolean {
  return a.by !== undefined && a.by === actor?.id && Math.abs(a.at - at) <= ONE_ACT;
}

export const itemKey = ({ forge, repo, item }: Event): string =>
  `${forge}:${repo.host}:${repo.id}:${item.type}:${item.number}`;

export const identityKey = ({ forge, repo }: Event, id: string): string =>
  `${forge}:${repo.host}:${repo.id}:${id}`;
