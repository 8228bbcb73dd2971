// What a person may ask about, in the ways that people write it.
import { FORGE_KINDS, kindNamed } from "../forges/registry.ts";
import type { ItemType } from "../gate/event.ts";
import type { Decision } from "../history/decision.ts";
import { UsageError } from "../system/errors.ts";
import { hasName } from "../system/text.ts";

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
  type === "pull_request" ? kindNamed(forge).addresses.pullMark : "#";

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

function placeAt(text: string): Place {
  const url = URL.parse(/^https?:/i.test(text) ? text : `https://${text}`);
  const readers = FORGE_KINDS.filter(({ addresses }) => url && addresses.read(url));
  const address = url && readers[0]?.addresses.read(url);
  if (address) return { mark: undefined, ...address, forges: readers.map(({ dialect }) => dialect.name) };
  throw new UsageError(`expected the address of an issue or a pull request, got ${JSON.stringify(text)}`);
}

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
