// From what is configured to the repositories that it stands for.
import { sameName } from "../../system/text.ts";
import { ForgeError } from "../forge.ts";
import { entriesFor, wildcardOwner } from "./settings.ts";
import type { Listed, Polling, Source, Wanted } from "./source.ts";

/** Repositories that the forge has to be asked for. */
export interface Listing {
  /** The `owner/*` that it expands. Absent for a credential's grant. */
  entry?: string;
  /** The same in every process. */
  id: string;
  list(): Promise<Listed[]>;
}

export const isMissing = (error: unknown): boolean =>
  error instanceof ForgeError && error.outlook === "missing";

/** The repositories that are named outright, and the listings that give the others. */
export function unfold({ repos, shared }: Wanted, source: Source): { named: Listed[]; listings: Listing[] } {
  const { grant } = source;
  // Any installation can read a public repository, so only its grant shows which one a name belongs to.
  if (grant && (!repos || shared)) {
    const entries = entriesFor(repos ?? []);
    const isWanted = ({ name }: Listed): boolean => !repos || entries(name).length > 0;
    const list = async (): Promise<Listed[]> => (await grant.list()).filter(isWanted);
    return { named: [], listings: [{ id: [grant.id, ...repos ?? []].join(), list }] };
  }

  const noneIfElsewhere = (error: unknown): never[] => {
    if (shared && isMissing(error)) return [];
    throw error;
  };
  const named: Listed[] = [];
  const listings: Listing[] = [];
  for (const entry of repos ?? []) {
    const owner = wildcardOwner(entry);
    if (owner === undefined) named.push({ name: entry });
    else {listings.push({
        entry,
        id: entry.toLowerCase(),
        list: () => source.reposOf(owner).catch(noneIfElsewhere),
      });}
  }
  return { named, listings };
}

/** Each name once, in the place where it first comes, with all that is known of it. */
export function distinct<Repo extends Listed>(repos: Repo[]): Repo[] {
  const byName = new Map<string, Repo>();
  for (const repo of repos) {
    const key = repo.name.toLowerCase();
    const earlier = byName.get(key);
    byName.set(key, earlier ? { ...repo, ...earlier } : repo);
  }
  return [...byName.values()];
}

export interface Coverage {
  polled: Listed[];
  /** Those that an `owner/*` does not stand for, though they are that owner's. */
  leftOut: Listed[];
}

/** Every repository that a connection would poll now. Throws if the forge does not list them. */
export async function listPolled(polling: Polling): Promise<Coverage> {
  const { named, listings } = unfold(polling, await polling.open());
  const listed = await Promise.all(listings.map((listing) => listing.list()));
  const polled = distinct([...named, ...listed.flat().filter(({ leftOut }) => !leftOut)]);
  const leftOut = listed.flat().filter((repo) =>
    repo.leftOut && !named.some(({ name }) => sameName(name, repo.name))
  );
  return { polled, leftOut: distinct(leftOut) };
}
