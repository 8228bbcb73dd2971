// From what a person wrote to exactly what it means in this store: which forge, under which names, and which events.
import { unescape } from "node:querystring";
import { kindNamed } from "../forges/registry.ts";
import type { ForgeEvidence } from "../health/evidence.ts";
import { readRepoNames, type RepoName } from "../history/repo-names.ts";
import type { Store } from "../store/store.ts";
import { UsageError } from "../system/errors.ts";
import { hasName, sameName } from "../system/text.ts";
import { type Presence, readPresence } from "./presence.ts";
import { search } from "./search.ts";
import { type RepoSubject, type Subject, subjectAt, subjectName } from "./subject.ts";

/** Throws a `UsageError` that asks back where `written` could mean several repositories, or none. */
export async function resolveSubject(store: Store, written: Subject, known?: Presence): Promise<Subject> {
  if ("id" in written) return written;
  const { config, repos: polled } = known ?? await readPresence(store, Date.now());
  const subject = onItsForge(written, config.forges);
  const isOnForge = ({ forge }: { forge: string }): boolean => subject.forges?.includes(forge) ?? true;
  const recorded = (await readRepoNames(store)).filter(isOnForge);
  const watched = polled.filter(isOnForge).map(({ name, renamedTo = name }) => [name, renamedTo]);

  const meant = namesMeant(
    subject,
    [...recorded.map(({ name }) => name), ...watched.flat()],
    config.forges,
  );
  const current = [...meant, ...watched.filter((pair) => pair.some((name) => hasName(meant, name))).flat()];
  const resolved = { ...subject, repos: distinct([...current, ...otherNames(current, recorded)]) };
  if (!resolved.comment) return resolved;
  const { lines } = await search(store, { subject: resolved }, { limit: Infinity });
  return { ...resolved, deliveries: distinct(lines.map(({ delivery }) => delivery)) };
}

const distinct = (names: string[]): string[] =>
  names.filter((name, i) => names.findIndex((other) => sameName(name, other)) === i);

/** What follows the forge's own address in `url`, in lower case, if it is a page of that forge. */
export function pathOn({ name, webUrl }: { name: string; webUrl?: string }, url: string): string | undefined {
  if (!webUrl) return undefined;
  const [page, site] = [url, webUrl].map((href) => {
    const { host, pathname } = kindNamed(name).addresses.usualForm?.(new URL(href)) ?? new URL(href);
    return unescape(`${host}${pathname}/`).toLowerCase().replace(/^www\./, "").replace(/(\.git)?\/+$/, "/");
  });
  return page.startsWith(site) ? page.slice(site.length) : undefined;
}

/** An address is read by the forge that it is on, where postern serves that one. */
function onItsForge(subject: RepoSubject, served: ForgeEvidence[]): RepoSubject {
  const { url } = subject;
  if (!url) return subject;
  const [own] = served.flatMap((forge) => {
    const path = pathOn(forge, url);
    return path === undefined ? [] : [{ forge, path }];
  }).sort((a, b) => a.path.length - b.path.length);
  if (own) {
    const read = subjectAt(url, [kindNamed(own.forge.name)]);
    const exact = read.repos.find((name) => own.path.startsWith(`${name.toLowerCase()}/`));
    return exact ? { ...read, repos: [exact] } : read;
  }
  // A forge that postern reaches by plain HTTP, as inside a cluster, has another address for people.
  const elsewhere = served.filter(({ webUrl }) => webUrl?.startsWith("https:"));
  const forges = subject.forges?.filter((forge) => !elsewhere.some(({ name }) => name === forge));
  if (forges?.length) return { ...subject, forges };
  const sites = distinct(elsewhere.flatMap(({ webUrl }) => webUrl ?? [])).join(" and ");
  throw new UsageError(
    `postern serves ${sites}, and ${url} is not there. If it is the same forge, write ${
      subjectName(subject)
    }`,
  );
}

/** Of the names that an address may hold, the one that postern knows; for a name without an owner, the whole one. */
function namesMeant(subject: RepoSubject, known: string[], served: ForgeEvidence[]): string[] {
  const { repos, url } = subject;
  const [written] = repos;
  if (url) return [repos.find((name) => hasName(known, name)) ?? written];
  if (written.includes("/")) return repos;

  // Only a project that owns its issues goes by a name without an owner.
  if (subject.mark !== "!" && hasName(known, written)) return repos;
  const choices = distinct(known.filter((name) => name.toLowerCase().endsWith(`/${written.toLowerCase()}`)));
  if (choices.length === 1) return choices;
  if (!choices.length && served.some(({ name }) => kindNamed(name).dialect.projectIssues)) return repos;
  const item = (name: string): string => subjectName({ ...subject, repos: [name] });
  throw new UsageError(
    choices.length
      ? `which do you mean: ${choices.slice(0, 5).map(item).join(" or ")}?`
      : `whose repository is ${written}? Write it as in ${item(`acme/${written}`)}, or give its URL`,
  );
}

/** A repository keeps its id when it is renamed. A name can pass to another, and then means the one that had it last. */
function otherNames(names: string[], recorded: RepoName[]): string[] {
  const repo = recorded.find(({ id, name }) => id && hasName(names, name));
  return recorded.filter(({ forge, id }) => forge === repo?.forge && id === repo.id).map(({ name }) => name);
}
