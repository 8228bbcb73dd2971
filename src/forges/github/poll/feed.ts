import type { GitHubApi } from "../api.ts";
import type { Clues } from "../confirm.ts";
import { wordsFor } from "../rows.ts";
import type { Event, Item, Kind } from "../../../gate/event.ts";
import type { FeedName, RepoState } from "./state.ts";

/** A repository as one cycle sees it. */
export interface Source {
  api: GitHubApi;
  id: string;
  nodeId: string;
  /** The name it is configured or listed under. */
  listedAs: string;
  /** A feed moves its position here; the caller saves that once the events are stored. */
  state: RepoState;
  /** The feeds that start or end with this cycle. */
  armed: FeedName[];
}

export interface FeedResult {
  events: Event[];
  notModified?: boolean;
  gap?: boolean;
  /** What cut the read short. The events and the position are good as far as they go. */
  error?: unknown;
}

export type Feed = (source: Source) => Promise<FeedResult>;

type Polled = Omit<Partial<Event>, "item" | "clues"> & {
  id: string;
  kind: Kind;
  at: number;
  item: Pick<Item, "type" | "number"> & Partial<Item>;
  clues?: Omit<Clues, "repo">;
};

/** A partial event. Its text and labels are read when it is confirmed, together with who changed them. */
export function polled({ api, id, nodeId, listedAs, state: { name } }: Source, event: Polled): Event {
  return {
    forge: "github",
    door: "poll",
    delivery: event.id,
    partial: true,
    ...wordsFor(event.kind, event.item.type),
    repo: { host: api.url.hostname, id, name, alias: listedAs },
    ...event,
    item: { title: "", body: null, ...event.item },
    clues: { repo: nodeId, ...event.clues } satisfies Clues,
  };
}

/** Rows link to their repository under its current name, so a rename shows without another request. */
export function noteName(state: RepoState, link: string | undefined): void {
  state.name = /\/repos\/([^/]+\/[^/]+)(\/issues\/\d+)?$/.exec(link ?? "")?.[1] ?? state.name;
}
