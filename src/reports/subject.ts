// What a person may ask about, in the ways that people write it.
import type { Address } from "../forges/addresses.ts";
import type { ForgeKind } from "../forges/forge.ts";
import { FORGE_KINDS, FORGE_NAMES, kindNamed } from "../forges/registry.ts";
import type { Decision } from "../history/decision.ts";
import { UsageError } from "../system/errors.ts";
import { hasName } from "../system/text.ts";

/** A repository, one item in it, or one comment on that. */
export interface RepoSubject extends Partial<Address> {
  repos: string[];
  forges?: string[];
  /** The address that it was read from. */
  url?: string;
  /** Those that brought `comment`, for the lines and jobs that do not name it themselves. */
  deliveries?: string[];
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
  const { repos: [repo], mark = "#", number, comment, url } = subject;
  if (comment && url) return url;
  return number ? `${repo}${mark}${number}` : repo;
}

type OfEvent = OnItem & Partial<Pick<Decision, "delivery" | "jobs" | "comment" | "request">>;

export function isAbout(line: OfEvent, subject: Subject): boolean {
  if ("id" in subject) return line.delivery === subject.id || !!line.jobs?.includes(subject.id);
  const { repos, number, mark, forges, comment, deliveries = [] } = subject;
  if (!line.repo || !hasName(repos, line.repo) || forges?.includes(line.forge) === false) return false;
  if (!number) return true;
  if (line.number !== number) return false;
  if (comment && !deliveries.includes(line.delivery ?? "") && !hasComment(line, comment)) return false;
  return mark === "!" ? line.type === "pull_request" : !mark || itemMark(line) === "#";
}

/** A job, or a line of an older format, has only its request's anchor. */
const hasComment = (
  { forge, request, comment = { anchor: request?.anchor } }: OfEvent,
  id: string,
): boolean => kindNamed(forge).addresses.commentsIn(comment).map(String).includes(id);

const URL_START = /^(https?:\/\/|git@)/i;
/** Without its scheme, only a host that no owner could be called tells an address from a repository's name. */
const BARE_HOST = /^[^/]+\.(com|org|net|io|dev)(:\d+)?\/[^#!]+\/[^#!]+$/i;
const ITEM_PATH = /\/(issues|pulls?|merge_requests|work_items|edit|pullrequest)\/\d+([/?].*|#\D.*)?$/i;
const ITEM = /^(.*\S)\s*([#!])\s*([1-9]\d*)$/;

const isAddress = (text: string): boolean =>
  URL_START.test(text) || BARE_HOST.test(text) || ITEM_PATH.test(text);

/** Whether `text` can only mean an item or a repository. */
export const looksLikeSubject = (text: string): boolean => isAddress(text) || ITEM.test(text);

/** Stands in for the host of an address that was given without one. */
const NO_HOST = "no-host";

function urlOf(text: string): URL | null {
  if (/^https?:/i.test(text)) return URL.parse(text);
  const hasHost = /^[^/]+[.:]/.test(text);
  return URL.parse(`https://${hasHost ? text.replace(/^git@([^:]+):/, "$1/") : `${NO_HOST}/${text}`}`);
}

/** What `text` means as an address on one of `kinds` of forge. */
export function subjectAt(text: string, kinds: ForgeKind[] = FORGE_KINDS): RepoSubject {
  const url = urlOf(text);
  if (url) {
    const hosting = kinds.filter(({ addresses }) => addresses.publicHost.test(url.hostname));
    const readings = (hosting.length ? hosting : kinds).map(({ dialect, addresses }) => (
      { forge: dialect.name, item: addresses.read(url), repos: addresses.readRepo(url) }
    ));
    const source = url.host === NO_HOST ? undefined : url.href;
    const item = readings.find(({ item }) => item)?.item;
    if (item) {
      const alike = readings.filter((reading) => reading.item?.repos[0] === item.repos[0]);
      return { ...item, forges: alike.map(({ forge }) => forge), url: source };
    }
    const repos = [...new Set(readings.flatMap(({ repos }) => repos))];
    const forges = readings.map(({ forge }) => forge);
    if (repos.length) return { repos, forges, url: source };
  }
  throw new UsageError(
    `${JSON.stringify(text)} names no issue, pull request or repository. Which item do you mean? ` +
      "Give the address of its own page, or write it as acme/web#42",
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
  if (/^[#!][1-9]\d*$/.test(text)) {
    throw new UsageError(`in which repository is ${text}? Write it as in acme/web${text}, or give its URL`);
  }
  if (!text || /[#!]/.test(text)) {
    throw new UsageError(`expected an item such as acme/web#42, a URL or an id, got ${JSON.stringify(text)}`);
  }
  return text.includes("/") ? { repos: [text.replace(/(\.git)?\/*$/, "")] } : { id: text };
}
