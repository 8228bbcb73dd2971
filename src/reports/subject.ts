// What a person may ask about, in the ways that people write it.
import { FORGE_KINDS, FORGE_NAMES, kindNamed } from "../forges/registry.ts";
import type { Decision } from "../history/decision.ts";
import { UsageError } from "../system/errors.ts";
import { hasName } from "../system/text.ts";

/** A repository, or one item in it. */
export interface RepoSubject {
  /** The names that it may be recorded under, the likeliest first. */
  repos: string[];
  number?: number;
  /** Unset when the address leaves no doubt which item of that number is meant. */
  mark?: "#" | "!";
  forges?: string[];
}

/** `id` is a delivery's or a job's. */
export type Subject = { id: string } | RepoSubject;

/** Whatever may be about an item: a line of history, or a job. */
export type OnItem = Pick<Decision, "forge" | "repo" | "type" | "number">;

/** A job that something else queued may name any forge. */
export const itemMark = ({ forge, type }: OnItem): string =>
  type === "pull_request" && FORGE_NAMES.includes(forge) ? kindNamed(forge).addresses.pullMark : "#";

/** Such as `acme/web#42` or `group/project!12`. */
export const itemName = (on: OnItem): string | undefined =>
  on.repo && on.number ? `${on.repo}${itemMark(on)}${on.number}` : undefined;

export function subjectName(subject: Subject): string {
  if ("id" in subject) return subject.id;
  const { repos: [repo], mark = "#", number } = subject;
  return number ? `${repo}${mark}${number}` : repo;
}

export function isAbout(
  line: OnItem & Partial<Pick<Decision, "delivery" | "jobs">>,
  subject: Subject,
): boolean {
  if ("id" in subject) return line.delivery === subject.id || !!line.jobs?.includes(subject.id);
  const { repos, number, mark, forges } = subject;
  if (!line.repo || !hasName(repos, line.repo) || forges?.includes(line.forge) === false) return false;
  if (!number) return true;
  if (line.number !== number) return false;
  return mark === "!" ? line.type === "pull_request" : !mark || itemMark(line) === "#";
}

const URL_START = /^(https?:\/\/|git@)/i;
/** Without its scheme, only a host that no owner could be called tells an address from a repository's name. */
const BARE_HOST = /^[^/]+\.(com|org|net|io|dev)(:\d+)?\/[^#!]+\/[^#!]+$/i;
const ITEM_PATH = /\/(issues|pulls?|merge_requests|work_items|edit|pullrequest)\/\d+([/?].*|#\D.*)?$/i;
const ITEM = /^(.*\S)\s*([#!])\s*([1-9]\d*)$/;

const isAddress = (text: string): boolean =>
  URL_START.test(text) || BARE_HOST.test(text) || ITEM_PATH.test(text);

/** Whether `text` can only mean an item or a repository. */
export const looksLikeSubject = (text: string): boolean => isAddress(text) || ITEM.test(text);

function urlOf(text: string): URL | null {
  if (/^https?:/i.test(text)) return URL.parse(text);
  const hasHost = /^[^/]+[.:]/.test(text);
  return URL.parse(`https://${hasHost ? text.replace(/^git@([^:]+):/, "$1/") : `host/${text}`}`);
}

function subjectAt(text: string): RepoSubject {
  const url = urlOf(text);
  const readers = FORGE_KINDS.filter(({ addresses }) => url && addresses.read(url));
  const address = url && readers[0]?.addresses.read(url);
  if (address) return { mark: undefined, ...address, forges: readers.map(({ dialect }) => dialect.name) };
  const repos = new Set(FORGE_KINDS.flatMap(({ addresses }) => url ? addresses.readRepo(url) : []));
  if (repos.size) return { repos: [...repos] };
  throw new UsageError(
    `expected the address of an issue, a pull request or a repository, got ${JSON.stringify(text)}`,
  );
}

export function parseSubject(written: string): Subject {
  const text = written.trim();
  if (isAddress(text)) return subjectAt(text);
  const [, repo, mark, number] = ITEM.exec(text) ?? [];
  if (repo) {
    // An Azure work item belongs to the project, though its job names a repository too.
    const project = mark === "#" ? /^([^/]+)\/[^/]+$/.exec(repo)?.slice(1) : undefined;
    return { repos: [repo, ...project ?? []], number: Number(number), mark: mark === "#" ? "#" : "!" };
  }
  if (!text || /[#!]/.test(text)) {
    throw new UsageError(`expected an item such as acme/web#42, a URL or an id, got ${JSON.stringify(text)}`);
  }
  return text.includes("/") ? { repos: [text.replace(/(\.git)?\/*$/, "")] } : { id: text };
}
