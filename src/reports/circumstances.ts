// What postern knows around a question, which is the whole answer when it saw nothing.
// A cause is stated only where it is known. A guess says that it is one.
import { FORGE_NAMES, kindNamed, titlesOf } from "../forges/registry.ts";
import type { ItemType } from "../gate/event.ts";
import { readHistory } from "../history/history.ts";
import { readRepoNames } from "../history/repo-names.ts";
import type { Store } from "../store/store.ts";
import { hasName, plural, sameName } from "../system/text.ts";
import type { Background } from "./background.ts";
import type { PolledStatus, Presence } from "./presence.ts";
import { lostInstances } from "./problems/instances.ts";
import { obstaclesOf } from "./problems/obstacles.ts";
import { failingRepo, gapIn, missingRepo, missingRepos } from "./problems/polling.ts";
import { concerns, type Problem } from "./problems/problem.ts";
import { unsigned, wrongSecret } from "./problems/webhooks.ts";
import { FULL_BUDGET, search } from "./search.ts";
import { explainReason, explainWithDetails } from "./sentences.ts";
import { shellWord } from "./shell.ts";
import type { Story } from "./stories.ts";
import { isAbout, itemName, type OnItem, type RepoSubject, type Subject, subjectName } from "./subject.ts";
import { ago, duration } from "./units.js";
import { howToAsk, PLURALS, requestCommand, rulesOn } from "./ways-to-ask.ts";

export interface Note {
  text: string;
  advice?: string;
}

export interface Circumstances {
  /** What is wrong now, and may bear on it. */
  obstacles: Note[];
  /** What else may explain that a request was not seen, the likeliest first. */
  hints: Note[];
  /** How to get a job there. */
  askAgain: string;
}

export async function circumstances(
  store: Store,
  subject: Subject,
  presence: Presence,
  events: Story[],
): Promise<Circumstances> {
  const { now, background } = presence;
  const forges = forgesOf(subject, events, background);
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
  const item = itemOf(subject, events, polled?.forge ?? forges[0]);
  const askAgain = howToAsk(item, background);
  const requests = events.filter(({ isRequest }) => isRequest);
  if ("id" in subject) {
    return {
      obstacles,
      askAgain,
      hints: events.length ? [] : [NO_SUCH_ID, ...await inGeneral(store, forges, obstacles, presence)],
    };
  }
  if (!subject.number && events.length) {
    return { obstacles, askAgain, hints: polled ? [{ text: describePolling(polled, now) }] : [] };
  }
  if (requests.length) {
    const mayLackLabel = !subject.comment && !requests.some(({ steps }) => steps.some(standsForLabel));
    return { obstacles, askAgain, hints: mayLackLabel ? unseenLabel(item, polled, presence) : [] };
  }

  const isServed = background.forges.some(({ name }) => name === item.forge);
  const hints = [...otherComments(subject), ...isServed ? uncovered(item, background) : []];
  // Where no rule listens, a webhook that came again would change nothing.
  const isHeard = !item.type || !isServed || rulesOn(item, background).length > 0;
  if (isHeard) hints.push(...await whyUnseen(store, subject, item, forges, polled, presence));
  return { obstacles, askAgain, hints: [...hints, ...await inGeneral(store, forges, obstacles, presence)] };
}

const standsForLabel = ({ kind, labels }: Story["steps"][number]): boolean =>
  kind === "labeled" || !!labels?.length;

/** As much as the question or the history tells of the item. */
function itemOf(subject: Subject, events: Story[], forge: string): OnItem {
  const line = events.at(-1)?.steps[0];
  if ("id" in subject) return line ?? { forge };
  const { repos: [repo], number, mark } = subject;
  if (line && number) return line;
  const isMarked = mark === "!" || (mark && kindNamed(forge).addresses.pullMark === "!");
  const marked: ItemType = mark === "!" ? "pull_request" : "issue";
  return { forge, repo, number, type: subject.type ?? (isMarked ? marked : undefined) };
}

function otherComments(subject: RepoSubject): Note[] {
  const item = shellWord(subjectName({ ...subject, comment: undefined }));
  return subject.comment
    ? [{ text: `For the rest of what happened on its item, see postern why ${item}` }]
    : [];
}

/** What the rules leave out here, though they cover it on the other type of item. */
function uncovered(item: OnItem, background: Background): Note[] {
  if (!item.number) return [];
  const types: ItemType[] = item.type ? [item.type] : ["pull_request", "issue"];
  return types.flatMap((type) => {
    const on = { ...item, type };
    if (rulesOn(on, background, "labeled").length) return [];
    const isCovered = rulesOn(on, background).length > 0;
    const other = { ...item, type: type === "issue" ? "pull_request" : "issue" } as const;
    if (isCovered && !rulesOn(other, background, "labeled").length) return [];
    const text = `No rule covers ${isCovered ? "labels on " : ""}${PLURALS[type]} in ${item.repo}`;
    return item.type
      ? [{ text: `${text}.`, advice: howToAsk(on, background) }]
      : [{ text: `${text}, in case this is one.` }];
  });
}

/** Other requests on an item say nothing of a label that postern never heard of. */
function unseenLabel(item: OnItem, polled: PolledStatus | undefined, { now, background }: Presence): Note[] {
  if (!rulesOn(item, background, "labeled").length) return [];
  const cause = polled
    ? `it was added before watching began ${ago(polled.since, now)}, or since the last poll`
    : "its webhook was lost, or it predates the hook";
  return [{
    text: `postern saw no label that asks for a job. If the item has one, ${cause}.`,
    advice: `To start that label's job: ${requestCommand(item, background)}`,
  }];
}

/** What may hide any event. */
async function inGeneral(
  store: Store,
  forges: string[],
  obstacles: Problem[],
  presence: Presence,
): Promise<Note[]> {
  const { now } = presence;
  const hints: Note[] = [];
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
  return hints;
}

const NO_SUCH_ID: Note = {
  text: "No delivery or job has this id. A delivery with a wrong signature leaves none.",
  advice: "To ask about an item, give its repository too, as in acme/web#42, or its URL.",
};

/** Those that postern serves come first. */
function forgesOf(subject: Subject, events: Story[], { forges: served }: Background): string[] {
  if (events.length) return [...new Set(events.map(({ steps }) => steps[0].forge))];
  const { forges = FORGE_NAMES, mark } = "id" in subject ? {} : subject;
  const rank = (forge: string): number => served.some(({ name }) => name === forge) ? 0 : 1;
  return forges.filter((name) => mark !== "!" || kindNamed(name).addresses.pullMark === "!")
    .sort((a, b) => rank(a) - rank(b));
}

function describePolling(
  { name, polledAt, cycle: { overdue, interval, delay } }: PolledStatus,
  now: number,
): string {
  const every = overdue ? "" : ` is watched every ${duration(delay?.dormant ?? interval)}, and`;
  return `${name}${every} ${polledAt ? `was last polled ${ago(polledAt, now)}` : "has not been read yet"}.`;
}

/** Why a request that a rule listens for may have left no line. */
async function whyUnseen(
  store: Store,
  subject: RepoSubject,
  item: OnItem,
  forges: string[],
  polled: PolledStatus | undefined,
  presence: Presence,
): Promise<Note[]> {
  const { now, doors, background } = presence;
  const latest = (await readRepoNames(store)).find(({ forge, name }) =>
    forges.includes(forge) && hasName(subject.repos, name)
  );
  const [newest] = latest ? await readHistory(store, { before: latest.seq + 1, limit: 1 }) : [];
  const { lines } = await search(store, { subject: { ...subject, mark: undefined } }, {
    limit: 10,
    budget: 10,
  });
  const namesake = lines.find((line) => !isAbout(line, subject));
  const place = { ...item, forge: polled?.forge ?? latest?.forge ?? item.forge };
  const takesLabel = !subject.comment && item.number && rulesOn(place, background, "labeled").length;
  const byHand = takesLabel
    ? ` If it has a rule's label already, start that job with ${requestCommand(place, background)}`
    : "";
  const askAgain = howToAsk(place, background);
  const other = namesake && itemName(namesake);
  const hints: Note[] = other
    ? [{ text: `${other} has the same number: see postern why ${shellWord(other)}` }]
    : [];

  if (polled) {
    if (polled.gapAt) hints.push(gapIn(polled, now));
    hints.push({ text: describePolling(polled, now) }, {
      text:
        `Watching began ${ago(polled.since, now)}. A request from before then starts nothing, nor does a ` +
        "kind of event that no rule listens for.",
      advice: `If it was asked just now, wait for the next poll. ${askAgain}${byHand}`,
    });
  } else if (newest?.reason === "other-installation") {
    const { means, advice } = explainReason(newest, explainWithDetails(newest, background));
    hints.push({
      text: `The latest event from ${newest.repo} was ignored. ${means}`,
      advice: `${advice} ${askAgain}`,
    });
  } else if (latest && doors.some(({ forge }) => forge === latest.forge)) {
    hints.push({
      text: `${latest.name} is not polled, and its latest event came ${ago(latest.at, now)}. If this was ` +
        "asked in a way that a rule listens for, its webhook was probably lost, or it predates the hook. " +
        "Polling finds what webhooks miss.",
      advice: askAgain + byHand,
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
      advice: "Once postern status says that all is well, run this again.",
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
    }.${polls ? " If it has lately been renamed, ask by its former name." : ""}`;
  const advice =
    "Add it to the repositories to poll, or point its webhook at postern (postern doctor checks both). Then run this again.";
  const isApp = connections.some(({ source }) => source === "app");
  return [...isApp ? await otherInstallation(store, name, presence) : [], { text, advice }];
}

async function otherInstallation(store: Store, name: string, { repos }: Presence): Promise<Note[]> {
  const ownerOf = (repo: string): string => repo.split("/")[0];
  const owner = ownerOf(name);
  if (repos.some((repo) => sameName(ownerOf(repo.name), owner))) {
    return [{
      text: `The App is installed on ${owner}, but perhaps without access to ${name}.`,
      advice: "Add the repository in the installation's settings on GitHub. Then run this again.",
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
      "Add its id, which postern doctor shows, to GITHUB_APP_INSTALLATION_ID and restart. Then run this again.",
  }];
}
