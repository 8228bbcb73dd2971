// Why a request may have left no line. A cause is stated only where it is known, and a guess says that it is one.
import { titlesOf } from "../forges/registry.ts";
import type { ItemType } from "../gate/event.ts";
import { readHistory } from "../history/history.ts";
import { readRepoNames } from "../history/repo-names.ts";
import type { Store } from "../store/store.ts";
import { hasName, plural, sameName } from "../system/text.ts";
import type { RunningConfig } from "./running-config.ts";
import type { Note } from "./causes.ts";
import type { PolledStatus, Presence } from "./presence.ts";
import { lostInstances } from "./problems/instances.ts";
import { gapIn } from "./problems/polling.ts";
import { FULL_BUDGET, search } from "./search.ts";
import { explainReason, explainWithDetails } from "./sentences.ts";
import { shellWord } from "./shell.ts";
import { isAbout, itemName, type OnItem, type RepoSubject } from "./subject.ts";
import { ago, duration } from "./units.js";
import { howToAsk, PLURALS, requestCommand, rulesOn } from "./ways-to-ask.ts";

/** What the rules leave out here, though they cover it on the other type of item. */
export function uncovered(item: OnItem, config: RunningConfig): Note[] {
  if (!item.number) return [];
  const types: ItemType[] = item.type ? [item.type] : ["pull_request", "issue"];
  return types.flatMap((type) => {
    const on = { ...item, type };
    if (rulesOn(on, config, "labeled").length) return [];
    const isCovered = rulesOn(on, config).length > 0;
    const other = { ...item, type: type === "issue" ? "pull_request" : "issue" } as const;
    if (isCovered && !rulesOn(other, config, "labeled").length) return [];
    const text = `No rule covers ${isCovered ? "labels on " : ""}${PLURALS[type]} in ${item.repo}`;
    return item.type
      ? [{ text: `${text}.`, advice: howToAsk(on, config) }]
      : [{ text: `${text}, in case this is one.` }];
  });
}

/** Other requests on an item say nothing of a label that postern never heard of. */
export function unseenLabel(
  item: OnItem,
  polled: PolledStatus | undefined,
  { now, config }: Presence,
): Note[] {
  if (!rulesOn(item, config, "labeled").length) return [];
  const cause = polled
    ? `it was added before watching began ${ago(polled.since, now)}, or since the last poll`
    : "its webhook was lost, or it predates the hook";
  return [{
    text: `postern saw no label that asks for a job. If the item has one, ${cause}.`,
    advice: `To start that label's job: ${requestCommand(item, config)}`,
  }];
}

export function describePolling(
  { name, polledAt, cycle: { overdue, interval, delay } }: PolledStatus,
  now: number,
): string {
  const every = overdue ? "" : ` is watched every ${duration(delay?.dormant ?? interval)}, and`;
  return `${name}${every} ${polledAt ? `was last polled ${ago(polledAt, now)}` : "has not been read yet"}.`;
}

/** Why a request that a rule listens for may have left no line. */
export async function whyUnseen(
  store: Store,
  subject: RepoSubject,
  item: OnItem,
  forges: string[],
  polled: PolledStatus | undefined,
  presence: Presence,
): Promise<Note[]> {
  const { now, doors, config } = presence;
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
  const takesLabel = !subject.comment && item.number && rulesOn(place, config, "labeled").length;
  const byHand = takesLabel
    ? ` If it has a rule's label already, start that job with ${requestCommand(place, config)}`
    : "";
  const askAgain = howToAsk(place, config);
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
    const { means, advice } = explainReason(newest, explainWithDetails(newest, config));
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
  } else hints.push(...await whyNoEvents(store, subject.repos[0], forges, askAgain, presence));
  return hints;
}

/** Why nothing comes from a repository that no poll cycle lists. */
async function whyNoEvents(
  store: Store,
  name: string,
  forges: string[],
  askAgain: string,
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
    }.`;
  const advice =
    `First add it to the repositories to poll, or point its webhook at postern (postern doctor checks both). ${askAgain}`;
  const ifRenamed = receives || polls ? " If it has lately been renamed, ask by its former name." : "";
  const isApp = connections.some(({ source }) => source === "app");
  return [...isApp ? await otherInstallation(store, name, polls, presence) : [], {
    text: text + ifRenamed,
    advice,
  }];
}

/** It takes a sign: an owner or a repository that polling does not list, or another installation's webhook. */
async function otherInstallation(
  store: Store,
  name: string,
  polls: boolean,
  { repos }: Presence,
): Promise<Note[]> {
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
  if (!polls && !ids.length) return [];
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
