// What postern knows around a question, which is the whole answer when it saw nothing.
import { FORGE_NAMES, kindNamed, titlesOf } from "../forges/registry.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";
import { hasName } from "../system/text.ts";
import type { Presence } from "./presence.ts";
import { failingRepo, obstacles, wrongSecret } from "./problems.ts";
import { search } from "./search.ts";
import { shellWord } from "./sentences.ts";
import type { Story } from "./stories.ts";
import { itemName, type Place, type Subject } from "./subject.ts";
import { ago, duration } from "./units.js";

export interface Note {
  text: string;
  advice?: string;
}

const UNLISTED = "An edit, or a kind of event that no rule listens for, is not recorded against its item.";

export async function circumstances(
  store: Store,
  subject: Subject,
  presence: Presence,
  events: Story[],
  now: number,
): Promise<Note[]> {
  const notes: Note[] = [...obstacles(presence, now)];
  if (!("id" in subject)) notes.push(...await aboutPlace(store, subject, presence, events, now));
  if (events.length) return notes;

  if (presence.rejected[401]) notes.push(wrongSecret(presence.rejected[401]));
  const [oldest] = await readHistory(store, { after: 0, limit: 1 });
  if (oldest?.seq > 1) notes.push({ text: `The history's oldest line is from ${ago(oldest.at, now)}.` });
  if ("id" in subject) {
    notes.push({
      text: "No delivery or job has this id. A delivery with a wrong signature leaves none.",
      advice: "To ask about an item, give its repository too, as in acme/web#42, or its URL.",
    });
  } else if (subject.number) notes.push({ text: UNLISTED });
  return notes;
}

async function aboutPlace(
  store: Store,
  place: Place,
  { repos, receives, polling, instances }: Presence,
  events: Story[],
  now: number,
): Promise<Note[]> {
  const forge = events[0]?.steps[0].forge;
  const forges = forge ? [forge] : place.forges ??
    FORGE_NAMES.filter((name) => place.mark !== "!" || kindNamed(name).addresses.pullMark === "!");
  const polled = forges.includes("github") && repos.find(({ name }) => hasName(place.repos, name));
  const notes: Note[] = [];
  if (polled && polled.failing) notes.push(failingRepo(polled, now));
  if (events.length && place.number) return notes;

  if (polled) {
    const every = polling!.overdue ? "" : ` is watched every ${duration(polling!.interval)}, and`;
    const last = polled.polledAt ? `was last polled ${ago(polled.polledAt, now)}` : "has not been read yet";
    notes.push({
      text: `${polled.name}${every} ${last}.`,
      advice: `Watching began ${ago(polled.since, now)}, and polling starts nothing for earlier events.`,
    });
  }
  if (events.length) return notes;

  const [name] = place.repos;
  const sameRepo = { ...place, number: undefined };
  const [[sibling], [namesake]] = (await Promise.all([
    search(store, { subject: sameRepo }, { limit: 1, budget: 2000 }),
    search(store, { subject: { ...place, mark: undefined } }, { limit: 1, budget: 10 }),
  ])).map((found) => found.lines);
  if (namesake) {
    const other = itemName(namesake)!;
    notes.unshift({ text: `${other} has the same number.`, advice: `Try postern why ${shellWord(other)}` });
  }
  if (sibling) notes.push({ text: `The latest event from ${sibling.repo} came ${ago(sibling.at, now)}.` });
  else if (!polled) {
    const received = forges.filter((forge) => receives.includes(forge));
    const pollable = forges.includes("github") && name.split("/").length === 2;
    const deaf = instances.length && !received.length;
    notes.push({
      text: `${name} is not watched: it is not polled, and ${
        deaf
          ? `postern receives no webhooks from ${forges.length > 2 ? "any forge" : titlesOf(forges, " or ")}`
          : "no recent webhook came from it"
      }.`,
      advice: pollable
        ? "Check the spelling. Then add it to POLL_REPOS or --repo, or point its webhook at postern."
        : "Check the spelling, and that its webhook points at postern: postern doctor.",
    });
  }
  return notes;
}
