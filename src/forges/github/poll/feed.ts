// What GitHub's feeds share.
import type { Event, Item } from "../../../gate/event.ts";
import type { Kind } from "../../../gate/kinds.ts";
import { DAY, isoSecond } from "../../../system/clock.ts";
import type { ListSchema } from "../../client.ts";
import { type Cursor, type List, type ListRead, readList } from "../../polling/cursor.ts";
import type { RepoState, Watched } from "../../polling/source.ts";
import { ForgeError } from "../../forge.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { wordsFor } from "../rows.ts";
import type { GitHubRepoState } from "./state.ts";

/** A repository as GitHub's feeds see it. */
export type Polled = Watched<GitHubRepoState>;

/** GitHub's repository-wide lists end here, however much is older. */
const LAST_PAGE = /[?&]page=300\b/;

export function readGitHubList<Row>(
  api: GitHubApi,
  list: Omit<List<Row>, "pages"> & { rows: ListSchema<Row> },
  cursor: Cursor,
): Promise<ListRead<Row>> {
  return readList(
    {
      ...list,
      pages: (target, etag) => api.pages(target, list.rows, { etag, paced: true }),
      isCutOffAt: (target) => LAST_PAGE.test(target),
    },
    cursor,
    api.limits.now(),
  );
}

/** Each query has its own ETag, so `since` moves only by whole days. */
export const sinceParameter = ({ since }: Cursor): string => `since=${isoSecond(since - since % DAY)}`;

/** A link to an issue or a pull request ends in its number. */
export const ITEM_LINK = /\/\d+$/;
export const numberIn = (link: string): number => Number(link.split("/").at(-1));

type Found = Omit<Partial<Event>, "item" | "clues"> & {
  id: string;
  kind: Kind;
  at: number;
  item: Pick<Item, "type" | "number"> & Partial<Item>;
  clues?: Omit<Clues, "repo">;
};

/** A partial event. Its text and labels are read when it is confirmed, together with who changed them. */
export function polled(api: GitHubApi, repo: Polled, event: Found): Event {
  const { id, nodeId = "", listedAs, state: { name } } = repo;
  return {
    forge: "github",
    connection: api.connection,
    door: "poll",
    delivery: event.id,
    partial: true,
    ...wordsFor(event.kind, event.item.type),
    repo: { host: api.url.hostname, id, name, alias: listedAs },
    ...event,
    item: { title: "", body: null, ...event.item },
    clues: { repo: nodeId, earlierHead: headBefore(event, repo.state), ...event.clues } satisfies Clues,
  };
}

function headBefore({ item, at }: Found, { pulls }: GitHubRepoState): string | undefined {
  const pull = pulls[item.number];
  return pull && (pull.headSeenAt ?? pull.listedAt) < at ? pull.sha : undefined;
}

/** Rows link to their repository under its current name, so a rename shows without another request. */
export function noteName(state: RepoState, link: string | undefined): void {
  state.name = /\/repos\/([^/]+\/[^/]+)(\/issues\/\d+)?$/.exec(link ?? "")?.[1] ?? state.name;
}

/** One pull request that has been deleted, or is too new to show, must not put off the others. */
export function noneIfGone(error: unknown): never[] {
  if (error instanceof ForgeError && error.outlook !== "transient") return [];
  throw error;
}
