// What else bears on a question: what is wrong now, and what may have kept a request from being seen.
import { FORGE_NAMES, kindNamed } from "../forges/registry.ts";
import type { ItemType } from "../gate/event.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { hasName } from "../system/text.ts";
import type { RunningConfig } from "./running-config.ts";
import type { Presence } from "./presence.ts";
import { obstaclesOf } from "./problems/obstacles.ts";
import { failingRepo, missingRepo, missingRepos } from "./problems/polling.ts";
import { concerns, type Problem } from "./problems/problem.ts";
import { rejectedSignature, unsigned } from "./problems/webhooks.ts";
import { shellWord } from "./shell.ts";
import type { EventReport } from "./events.ts";
import { type OnItem, type RepoSubject, type Subject, subjectName } from "./subject.ts";
import { ago } from "./units.js";
import { describePolling, uncovered, unseenLabel, whyUnseen } from "./unseen.ts";
import { howToAsk, rulesOn } from "./ways-to-ask.ts";

export interface Note {
  text: string;
  advice?: string;
}

export interface Causes {
  /** What is wrong now, and may bear on it. */
  obstacles: Note[];
  /** What else may explain that a request was not seen, the likeliest first. */
  hints: Note[];
  /** How to get a job there. */
  askAgain: string;
}

export async function findCauses(
  store: Store,
  subject: Subject,
  presence: Presence,
  events: EventReport[],
): Promise<Causes> {
  const { now, config } = presence;
  const forges = forgesOf(subject, events, config);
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
  const askAgain = howToAsk(item, config);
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

  const isServed = config.forges.some(({ name }) => name === item.forge);
  const aboutRules = isServed ? uncovered(item, config) : [];
  // Where no rule listens, a webhook that came again would change nothing.
  const isHeard = !item.type || !isServed || rulesOn(item, config).length > 0;
  const aboutDoors = isHeard ? await whyUnseen(store, subject, item, forges, polled, presence) : [];
  const hints = [
    ...otherComments(subject),
    // The next poll may yet bring the request, and its line then says whether a rule is lacking.
    ...polled ? [...aboutDoors, ...aboutRules] : [...aboutRules, ...aboutDoors],
    ...await inGeneral(store, forges, obstacles, presence),
  ];
  return { obstacles, askAgain, hints };
}

const standsForLabel = ({ kind, labels }: EventReport["steps"][number]): boolean =>
  kind === "labeled" || kind === "requested" || !!labels?.length;

/** As much as the question or the history tells of the item. */
function itemOf(subject: Subject, events: EventReport[], forge: string): OnItem {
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
      hints.push(...unsigned(door).slice(0, 1).map((some) => rejectedSignature(door.forge, some, now)));
    }
  }
  const [oldest] = await readHistory(store, { after: 0, limit: 1 });
  if (oldest?.seq > 1) hints.push({ text: `The history's oldest line is from ${ago(oldest.at, now)}.` });
  return hints;
}

const NO_SUCH_ID: Note = {
  text:
    "No delivery or job has this id. A delivery is only counted, and leaves no id, if its signature is wrong " +
    "or it can never be a request, like a check or a push.",
  advice: "To ask about an item, give its repository too, as in acme/web#42, or its URL.",
};

/** Those that postern serves come first. */
function forgesOf(subject: Subject, events: EventReport[], { forges: served }: RunningConfig): string[] {
  if (events.length) return [...new Set(events.map(({ steps }) => steps[0].forge))];
  const { forges = FORGE_NAMES, mark } = "id" in subject ? {} : subject;
  const rank = (forge: string): number => served.some(({ name }) => name === forge) ? 0 : 1;
  return forges.filter((name) => mark !== "!" || kindNamed(name).addresses.pullMark === "!")
    .sort((a, b) => rank(a) - rank(b));
}
