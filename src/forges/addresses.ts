// How people write a forge's items and repositories, and where to send them to see one.
import { unescape } from "node:querystring";
import type { ItemType } from "../gate/event.ts";
import type { CommentIds } from "../history/decision.ts";

/** An item, as a web address names it. */
export interface Address {
  /** The names that its repository may be recorded under, the likeliest first. */
  repos: string[];
  number: number;
  /** Unset when the address leaves no doubt which item of that number is meant. */
  mark?: "#" | "!";
  /** Set when the address shows it. */
  type?: ItemType;
  /** The comment or review that it points to, as `commentsIn` spells it. */
  comment?: string;
}

export interface Addresses {
  /** `!` where pull requests are numbered apart from issues. */
  pullMark: "#" | "!";
  /** The hosts that are this kind of forge for everybody. */
  publicHost: RegExp;
  /** `url` in its usual form, where the forge has several for one page. */
  usualForm?(url: URL): URL;
  /** `undefined` unless `url` has the shape of this forge's items. */
  read(url: URL): Address | undefined;
  /** The repositories that `url` may be a page of, the likeliest first. */
  readRepo(url: URL): string[];
  /** Each comment or review that is part of one event. */
  commentsIn(ids: CommentIds): unknown[];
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
  /^\/(?!orgs\/|users\/)([^/]+\/[^/]+)(?:$|\/(?:issues|pulls|labels|projects|tree|blob|src|commits?|actions|releases|settings|wiki)\b)/;

/** A project's board names the item that is open beside it as `owner|repository|number`. */
function itemOnBoard({ searchParams }: URL): Address | undefined {
  const [, owner, name, number] = /^([^|]+)\|([^|]+)\|(\d+)$/.exec(searchParams.get("issue") ?? "") ?? [];
  return number ? { repos: [`${owner}/${name}`], number: Number(number) } : undefined;
}

/** GitHub's addresses, which Forgejo and Gitea mostly share. */
export const hubAddresses: Addresses = {
  pullMark: "#",
  publicHost: /(^|\.)github\.com$/,
  usualForm: (url) => new URL(url.href.replace(/\/\/(www|api)\.github\.com\//, "//github.com/")),
  read(url) {
    const issue = findItem(url, /([^/]+\/(?!-\/)[^/]+)\/issues\/(\d+)/);
    const item = issue ?? findItem(url, /([^/]+\/[^/]+)\/pulls?\/(\d+)/);
    if (!item) return itemOnBoard(url);
    const comment = /^#(?:issuecomment-|pullrequestreview-|discussion_r|r)(\d+)$/.exec(url.hash)?.[1];
    // An issue's address also leads to the pull request of that number.
    return { repos: [item.repo], number: item.number, type: issue ? undefined : "pull_request", comment };
  },
  commentsIn({ anchor, review, lineComments = [] }) {
    const { comment, lineComment } = (anchor ?? {}) as { comment?: number; lineComment?: number };
    return [comment, lineComment, review, ...lineComments];
  },
  readRepo(url) {
    const repo = findRepo(url, HUB_REPO);
    return repo ? [repo] : [];
  },
  itemPath: (repo, type, number) => `${repoPath(repo)}/${type === "issue" ? "issues" : "pull"}/${number}`,
};
