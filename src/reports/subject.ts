// What a person may ask about, in the ways that people write it.
import type { ItemType } from "../gate/event.ts";
import type { Decision } from "../history/decision.ts";
import { UsageError } from "../system/errors.ts";
import { hasName } from "../system/text.ts";
import { FORGES } from "./forges.js";

/** A repository, or one item in it. */
export interface Place {
  /** The names that it may be recorded under, the likeliest first. */
  repos: string[];
  number?: number;
  /** Unset when the address leaves no doubt which item of that number is meant. */
  mark?: "#" | "!";
  forges?: string[];
}

/** `id` is a delivery's or a job's. */
export type Subject = { id: string } | Place;

const markOf = (forge: string, type?: ItemType): string =>
  type === "pull_request" ? FORGES[forge].pullMark : "#";

/** Such as `acme/web#42` or `group/project!12`. */
export const itemName = ({ forge, repo, type, number }: Decision): string | undefined =>
  repo && number ? `${repo}${markOf(forge, type)}${number}` : undefined;

export function subjectName(subject: Subject): string {
  if ("id" in subject) return subject.id;
  const { repos: [repo], mark = "#", number } = subject;
  return number ? `${repo}${mark}${number}` : repo;
}

export function isAbout(line: Decision, subject: Subject): boolean {
  if ("id" in subject) return line.delivery === subject.id || !!line.jobs?.includes(subject.id);
  const { repos, number, mark, forges } = subject;
  if (!line.repo || !hasName(repos, line.repo) || forges?.includes(line.forge) === false) return false;
  if (!number) return true;
  if (line.number !== number) return false;
  return mark === "!" ? line.type === "pull_request" : !mark || markOf(line.forge, line.type) === "#";
}

const ADDRESSES: [path: RegExp, mark: Place["mark"], forges: string[]][] = [
  [/([^/]+)\/_workitems\/edit\/(\d+)/, "#", ["azure"]],
  [/([^/]+)\/_(?:boards|backlogs|sprints|queries|workitems)\b.*[?&]workitem=(\d+)/, "#", ["azure"]],
  [/([^/]+\/_git\/[^/]+)\/pullrequest\/(\d+)/i, "!", ["azure"]],
  [/^\/(.+?)(?:\/-)?\/merge_requests\/(\d+)/, "!", ["gitlab"]],
  [/^\/(.+?)\/-\/(?:issues|work_items)\/(\d+)/, "#", ["gitlab"]],
  [/([^/]+\/[^/]+)\/(?:issues|pulls?)\/(\d+)/, undefined, ["github", "forgejo"]],
];

function placeAt(address: string): Place {
  const url = URL.parse(/^https?:/i.test(address) ? address : `https://${address}`);
  for (const [path, mark, forges] of url ? ADDRESSES : []) {
    const [, written, number] = path.exec(url!.pathname + url!.search) ?? [];
    if (!written) continue;
    const repo = unescapePath(written);
    const others = forges[0] === "gitlab" && url!.hostname !== "gitlab.com"
      // A GitLab of one's own may be served under a path.
      ? [repo.replace(/^[^/]+\//, "")]
      // Azure leaves the project out, after the organisation, when the repository has the project's name.
      : repo.includes("/_git/")
      ? [repo.replace(/.*\/(.*)/, "$1/$1")]
      : [];
    return { repos: [repo.replace("/_git/", "/"), ...others], number: Number(number), mark, forges };
  }
  throw new UsageError(`expected the address of an issue or a pull request, got ${JSON.stringify(address)}`);
}

/** Unlike `decodeURIComponent`, this lets a stray `%` stand. */
const unescapePath = (path: string): string =>
  new URLSearchParams(`path=${path.replace(/[+&]/g, encodeURIComponent)}`).get("path")!;

export const isAddress = (text: string): boolean =>
  /^https?:\/\/|^[^/]+\.[a-z]+(:\d+)?\/.+\/\d+([/?].*|#\D.*)?$/i.test(text);

export function parseSubject(written: string): Subject {
  const text = written.trim();
  if (isAddress(text)) return placeAt(text);
  const [, repo, mark, number] = /^(.+)([#!])([1-9]\d*)$/.exec(text) ?? [];
  if (repo) {
    // An Azure work item belongs to the project, though its job names a repository too.
    const project = mark === "#" ? /^([^/]+)\/[^/]+$/.exec(repo)?.slice(1) : undefined;
    return { repos: [repo, ...project ?? []], number: Number(number), mark: mark as "#" | "!" };
  }
  if (!text || /[#!]/.test(text)) {
    throw new UsageError(`expected an item such as acme/web#42, a URL or an id, got ${JSON.stringify(text)}`);
  }
  return text.includes("/") ? { repos: [text] } : { id: text };
}
