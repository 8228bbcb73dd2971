import type { Event } from "../../gate/event.ts";
import type { Decision } from "../../history/decision.ts";
import type { Admission, Intake } from "../../intake/intake.ts";
import type { PolledRepo } from "./repo.ts";

/** About how many bytes of events are gathered before they are stored. */
const MOST_GATHERED = 16_000_000;
const BARE_EVENT = 1000;

export type Settling = Promise<Decision | undefined>;

const sizeOf = ({ item, comment, review }: Event): number =>
  BARE_EVENT + (item.body?.length ?? 0) + (comment?.body.length ?? 0) + (review?.body?.length ?? 0);

/** The labels and assignees that an item is opened with share its second, and have to follow its opening. */
const olderFirst = (a: Event, b: Event): number =>
  a.at - b.at || Number(b.kind === "opened") - Number(a.kind === "opened");

/** Gathers what a cycle finds, so that it is stored oldest first. A repository's position is saved after that. */
export class EventBatch {
  /** How many events have been added. */
  count = 0;
  #intake: Intake;
  #repos: PolledRepo[] = [];
  #found: { event: Event; repo: PolledRepo }[] = [];
  #size = 0;
  #queued: Promise<boolean>[] = [];

  constructor(intake: Intake) {
    this.#intake = intake;
  }

  get isFull(): boolean {
    return this.#size >= MOST_GATHERED;
  }

  add(repo: PolledRepo, events: Event[]): void {
    this.#repos.push(repo);
    this.count += events.length;
    for (const event of events) {
      this.#found.push({ event, repo });
      this.#size += sizeOf(event);
    }
  }

  async store(): Promise<void> {
    const repos = this.#repos.splice(0);
    const found = this.#found.splice(0).sort((a, b) => olderFirst(a.event, b.event));
    this.#size = 0;
    const admissions = await this.#intake.admitAll(found.map(({ event }) => event));
    for (const [i, { event, repo }] of found.entries()) this.#note(admissions[i], event, repo);
    await Promise.all(repos.map((repo) => repo.record.saveState()));
  }

  /** Counts an event's first try among the cycle's. */
  follow(settling: Settling): void {
    this.#queued.push(settling.then((decision) => decision?.outcome === "queued"));
  }

  /** Waits for the first try of each event, and counts those that it queued. */
  async queued(): Promise<number> {
    return (await Promise.all(this.#queued)).filter(Boolean).length;
  }

  #note(admission: Admission, event: Event, { record: { watched } }: PolledRepo): void {
    if (!admission.stored) return;
    if (admission.settled) this.follow(admission.settled);
    if (watched && !event.presumed) watched.state.byWebhook = admission.firstDoor === "webhook" || undefined;
  }
}
