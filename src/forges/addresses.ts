// How people write a forge's items and repositories, and where to send them to see one.
import { unescape } from "node:querystring";
import type { ItemType } from "../gate/event.ts";

/** An item, as a web address names it. */
export interface Address {
  /** The names that its repository may be recorded under, the likeliest first. */
  repos: string[];
  number: number;
  /** Unset when the address leaves no doubt which item of that number is meant. */
  mark?: "#" | "!";
}

export interface Addresses {
  /** `!` where pull requests are numbered apart from issues. */
  pullMark: "#" | "!";
  /** `undefined` unless `url` has the shape of this forge's items. */
  read(url: URL): Address | undefined;
  /** The repositories that `url` may be a page of, the likeliest first. */
  readRepo(url: URL): string[];
  /** Where the item is, below the forge's `webUrl`. */
  itemPath(repo: string, type: ItemType, number: number): string;
}

/** The repository and the number that `pattern` finds in `url`, in that order. */
export function findItem(url: URL, pattern: RegExp): { repo: string; number: number } | undefined {
  const [, written, number] = pattern.exec(url.pathname + url.search) ?? [];
  return written ? { repo: unescape(written), number: Number(number) } : undefined;
}

/** The repository that `pattern` finds in the path, which may be that of a clone. */
export const findRepo = (url: URL, pattern: RegExp): string | undefined =>
  pattern.exec(unescape(url.pathname).replace(/(\.git)?\/*$/, ""))?.[1];

export const repoPath = (repo: string): string => repo.split("/").map(encodeURIComponent).join("/");

const HUB_REPO =
  /^\/([^/]+\/[^/]+)(?:$|\/(?:issues|pulls|labels|tree|blob|src|commits?|actions|releases|settings|wiki)\b)/;

/** GitHub's addresses, which Forgejo and Gitea share but for the path of a pull request. */
export const hubAddresses: Addresses = {
  pullMark: "#",
  read(url) {
    const item = findItem(url, /([^/]+\/(?!-\/)[^/]+)\/(?:issues|pulls?)\/(\d+)/);
    return item && { repos: [item.repo], number: item.number };
  },
  readRepo(url) {
    const repo = findRepo(url, HUB_REPO);
    return repo ? [repo] : [];
  },
  itemPath: (repo, type, number) => `${repoPath(repo)}/${type === "issue" ? "issues" : "pull"}/${number}`,
};
