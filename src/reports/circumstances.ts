// What postern knows around a question, which is the whole answer when it saw nothing.
// A cause is stated only where it is known. A guess says that it is one.
import { FORGE_NAMES, kindNamed, titlesOf } from "../forges/registry.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { hasName, plural, sameName } from "../system/text.ts";
import type { PolledStatus, Presence } from "./presence.ts";
import { lostInstances } from "./problems/instances.ts";
import { obstaclesOf } from "./problems/obstacles.ts";
import { failingRepo, gapIn, missingRepo, missingRepos } from "./problems/polling.ts";
import { concerns, type Problem } from "./problems/problem.ts";
import { unsigned, wrongSecret } from "./problems/webhooks.ts";
import { FULL_BUDGET, search } from "./search.ts";
import { shellWord, tell } from "./sentences.ts";
import type { Story } from "./stories.ts";
import { itemName, type RepoSubject, type Subject } from "./subject.ts";
import { ago, duration } from "./units.js";

export interface Note {
  text: string;
  advice?: string;
}

export interface Circumstances {
  /** What is wrong now, and may bear on it. */
  obstacles: Note[];
  /** What else may explain that nothing was seen, the likeliest first. */
  hints: Note[];
}

const ASK_AGAIN = "ask again with a new comment, or take the label off and add it again.";

export async function circumstances(
  store: Store,
  subject: Subject,
  presence: Presence,
  events: Story[],
): Promise<Circumstances> {
  const { now } = presence;
  const forges = forgesOf(subject, events);
  const isNamed = (name: string): boolean => "repos" in subject && hasName(subject.repos, name);
  const polled = presence.repos.find(({ forge, name, renamedTo = name }) =>
    forges.includes(forge) && (isNamed(name) || isNamed(renamedTo))
  );
  // That postern is still starting explains nothing by itself, and `whyNoEvents` allows for it.
  const bearsOnIt = (problem: Problem): boolean =>
    problem.code !== "starting" &&
    (polled
      ? concerns(problem, polled.forge, polled.cycle.connection)
      : forges.some((forge) => concerns(problem, forge)));
  const obstacles = [
    ...(await obstaclesOf(store, presence)).filter(bearsOnIt),
    ...polled?.failing ? [failingRepo(polled, now)] : [],
    ...missingRepos(presence).filter(isNamed).map(missingRepo),
  ];
  if (events.length) {
    return {
      obstacles,
      hints: polled && "repos" in subject && !subject.number ? [{ text: describePolling(polled, now) }] : [],
    };
  }

  const hints = "id" in subject ? [NO_SUCH_ID] : await aboutRepo(store, subject, forges, polled, presence);
  for (const door of presence.doors.filter(({ forge }) => forges.includes(forge))) {
    const isStated = obstacles.some(({ code, forge }) =>
      code === "signature-rejected" && forge === door.forge
    );
    if (!isStated) {
      hints.push(...unsigned(door).slice(0, 1).map((some) => wrongSecret(door.forge, some, now)));
    }
  }
  const [oldest] = await readHistory(store, { after: 0, limit: 1 });
  if (oldest?.seq > 1) hints.push({ text: `The history's oldest line is from ${ago(oldest.at, now)}.` });
  return { obstacles, hints };
}

const NO_SUCH_ID: Note = {
  text: "No delivery or job has this id. A delivery with a wrong signature leaves none.",
  advice: "To ask about an item, give its repository too, as in acme/web#42, or its URL.",
};

function forgesOf(subject: Subject, events: Story[]): string[] {
  if (events.length) return [...new Set(events.map(({ steps }) => steps[0].forge))];
  if ("id" in subject) return FORGE_NAMES;
  return subject.forges ??
    FORGE_NAMES.filter((name) => subject.mark !== "!" || kindNamed(name).addresses.pullMark === "!");
}

function describePolling(
  { name, polledAt, cycle: { overdue, interval, delay } }: PolledStatus,
  now: number,
): string {
  const every = overdue ? "" : ` is watched every ${duration(delay?.dormant ?? interval)}, and`;
  return `${name}${every} ${polledAt ? `was last polled ${ago(polledAt, now)}` : "has not been read yet"}.`;
}

async function aboutRepo(
  store: Store,
  subject: RepoSubject,
  forges: string[],
  polled: PolledStatus | undefined,
  presence: Presence,
): Promise<Note[]> {
  const { now, doors } = presence;
  const [[sibling], [namesake]] = (await Promise.all([
    search(store, { subject: { ...subject, number: undefined } }, { limit: 1, budget: FULL_BUDGET }),
    search(store, { subject: { ...subject, mark: undefined } }, { limit: 1, budget: 10 }),
  ])).map(({ lines }) => lines);
  const other = namesake && itemName(namesake);
  const hints: Note[] = other
    ? [{ text: `${other} has the same number.`, advice: `Try postern why ${shellWord(other)}` }]
    : [];

  if (polled) {
    if (polled.gapAt) hints.push(gapIn(polled, now));
    hints.push({ text: describePolling(polled, now) }, {
      text:
        `Watching began ${ago(polled.since, now)}. A request from before then starts nothing, nor does a ` +
        "kind of event that no rule listens for.",
      advice: `If it was asked before then, ${ASK_AGAIN} If it was just now, wait for the next poll.`,
    });
  } else if (sibling?.reason === "other-installation") {
    const { means, advice } = tell(sibling, presence.background);
    hints.push({ text: `The latest event from ${sibling.repo} was ignored. ${means}`, advice });
  } else if (sibling && doors.some(({ forge }) => forge === sibling.forge)) {
    hints.push({
      text: `${sibling.repo} is not polled, and its latest event came ${ago(sibling.at, now)}. If this was ` +
        "asked in a way that a rule listens for, its webhook was probably lost, or it predates the hook.",
      advice: `Redeliver it from the hook's settings, or ${ASK_AGAIN} Polling finds what webhooks miss.`,
    });
  } else hints.push(...await whyNoEvents(store, subject.repos[0], forges, presence));
  return hints;
}

/** Why nothing comes from a repository that no poll cycle lists. */
async function whyNoEvents(
  store: Store,
  name: string,
  forges: string[],
  presence: Presence,
): Promise<Note[]> {
  const { instances, doors } = presence;
  const connections = presence.connections.filter(({ forge }) => forges.includes(forge));
  const unlisted = connections.some(({ watch, cycle }) => watch && (!cycle || cycle.interrupted));
  if (!instances.length || unlisted || lostInstances(presence).length) {
    return [{
      text: `Until postern is at work, it cannot tell whether it watches ${name}.`,
      advice:
        `Once postern status says that all is well, run this again. If it still finds nothing, ${ASK_AGAIN}`,
    }];
  }

  const receives = doors.some(({ forge }) => forges.includes(forge));
  const from = forges.length > 2 ? "any forge" : titlesOf(forges, " or ");
  const polls = connections.some(({ watch }) => watch);
  const text = receives && !polls
    ? `No webhook from ${name} is in the history, and postern does not poll it. Its hook may be missing, or ` +
      "the delivery was lost."
    : `${name} is not watched: it is not polled, and ${
      receives ? "no recent webhook came from it" : `postern receives no webhooks from ${from}`
    }.`;
  const advice =
    `Add it to the repositories to poll, or point its webhook at postern (postern doctor checks both). Then ${ASK_AGAIN}`;
  const isApp = connections.some(({ source }) => source === "app");
  return [...isApp ? await otherInstallation(store, name, presence) : [], { text, advice }];
}

async function otherInstallation(store: Store, name: string, { repos }: Presence): Promise<Note[]> {
  const ownerOf = (repo: string): string => repo.split("/")[0];
  const owner = ownerOf(name);
  if (repos.some((repo) => sameName(ownerOf(repo.name), owner))) {
    return [{
      text: `The App is installed on ${owner}, but perhaps without access to ${name}.`,
      advice: `Add the repository in the installation's settings on GitHub. Then ${ASK_AGAIN}`,
    }];
  }
  const { lines } = await search(store, { reasons: ["other-installation"] }, {
    limit: 50,
    budget: FULL_BUDGET,
  });
  const owners = lines.filter(({ repo }) => !repo || sameName(ownerOf(repo), owner));
  const ids = [...new Set(owners.flatMap(({ connection }) => connection ?? []))];
  const seen = ids.length
    ? ` Webhooks have come from ${plural(ids.length, "such installation")}: ${ids.join(", ")}.`
    : "";
  return [{
    text:
      `${owner} may have an installation of the App that is not listed, and only listed ones count.${seen}`,
    advice:
      `Add its id, which postern doctor shows, to GITHUB_APP_INSTALLATION_ID and restart. Then ${ASK_AGAIN}`,
  }];
}
