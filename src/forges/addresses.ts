// How people write a forge's items.
import { unescape } from "node:querystring";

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
  /** `undefined` unless `url` has the shape of this forge's addresses. */
  read(url: URL): Address | undefined;
}

/** The repository and the number that `pattern` finds in `url`, in that order. */
export function findItem(url: URL, pattern: RegExp): { repo: string; number: number } | undefined {
  const [, written, number] = pattern.exec(url.pathname + url.search) ?? [];
  return written ? { repo: unescape(written), number: Number(number) } : undefined;
}

/** GitHub's addresses, which Forgejo and Gitea share. */
export const hubAddresses: Addresses = {
  pullMark: "#",
  read(url) {
    const item = findItem(url, /([^/]+\/(?!-\/)[^/]+)\/(?:issues|pulls?)\/(\d+)/);
    return item && { repos: [item.repo], number: item.number };
  },
};
