import { isFailure } from "../gate/reasons.ts";
import type { Decision } from "./decision.ts";
import type { Change, Store, Version } from "../store/store.ts";
import type { Fields, Log } from "../system/log.ts";
import { recording } from "./history.ts";
import { type Noise, NoiseCounter } from "./noise.ts";

const WRITE_BEHIND_MS = 50;
/** While the store is away, notes beyond this many are dropped. They decide nothing. */
const MOST_UNWRITTEN = 50_000;

/** A change may add to counters of its own, which are never those of the decisions. */
function withLines(change: Change, decisions: Decision[]): Change {
  const { record, count = {} } = recording(decisions);
  return { ...change, record, count: Object.assign(count, change.count) };
}

/** Puts decisions in the history and in the log. */
export class Journal {
  /** How many it has recorded, so that feedback need not ask the store whether there is news. */
  linesAboutRequests = 0;
  #store: Store;
  #log: Log;
  #notes: Decision[] = [];
  #unwritten = 0;
  #noise = new NoiseCounter();
  #timer?: ReturnType<typeof setTimeout>;
  #writes = new Set<Promise<unknown>>();

  constructor(store: Store, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  /** Commits `change` with `decisions`, and logs them if it was applied. Earlier notes go too, to keep their place. */
  async commit(change: Change, ...decisions: Decision[]): Promise<Version | undefined> {
    const version = await (decisions.length ? this.#write(change, decisions) : this.#store.commit(change));
    if (!version) return undefined;
    decisions.forEach((decision) => this.#announce(decision));
    this.linesAboutRequests += decisions.filter(({ request }) => request).length;
    return version;
  }

  /** Records a decision that changes no state, so nobody need wait for it. */
  note(decision: Decision): void {
    this.#announce(decision);
    if (this.#unwritten < MOST_UNWRITTEN) this.#keep([decision]);
  }

  /** Counts a delivery that gets no line. */
  count(noise: Noise): void {
    this.#noise.add(noise);
    this.#timer ??= setTimeout(() => this.flush(), WRITE_BEHIND_MS);
  }

  /** Resolves when every note so far is written, or has failed to be. */
  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // A change that is not applied gives its notes back.
    await Promise.allSettled(this.#writes);
    if (this.#notes.length) this.#write({}, []).catch(() => {});
    const counting = !this.#noise.isEmpty && this.#store.commit({ count: this.#noise.take() });
    await Promise.allSettled([...this.#writes, counting]);
  }

  #write(change: Change, decisions: Decision[]): Promise<Version | undefined> {
    const notes = this.#notes.splice(0);
    if (!notes.length) return this.#store.commit(withLines(change, decisions));
    const write = this.#store.commit(withLines(change, [...notes, ...decisions])).then(
      (version) => {
        if (!version) this.#keep(notes);
        return version;
      },
    ).finally(() => {
      this.#unwritten -= notes.length;
      this.#writes.delete(write);
    });
    this.#writes.add(write);
    return write;
  }

  #keep(notes: Decision[]): void {
    this.#unwritten += notes.length;
    for (const note of notes) this.#notes.push(note);
    this.#timer ??= setTimeout(() => this.flush(), WRITE_BEHIND_MS);
  }

  #announce(decision: Decision): void {
    const { outcome, door, delivery, repo, type, number, reason, detail, flow, jobs } = decision;
    const target = type && `${type}#${number}`;
    // Nearly every line is one of these, so it is built in one step.
    if (outcome === "ignored") return this.#log.info("dropped", { delivery, door, repo, target, reason });
    const say = (level: keyof Log, event: string, more: Fields): void =>
      this.#log[level](event, { delivery, door, repo, target, ...more });
    switch (outcome) {
      case "queued":
        return say("info", "enqueued", { flow, replicas: jobs?.length, jobId: jobs?.[0] });
      case "refused":
      case "discarded":
        return say("info", "dropped", { reason: reason ?? outcome });
      case "duplicate":
      case "coalesced":
        return say("info", "deduplicated", { reason: outcome, survivingJobId: jobs?.[0] });
      case "released":
        return say("info", "released", { reason });
      case "held":
        return say("warn", "held", { reason });
      case "waiting":
        return say(isFailure(reason) ? "warn" : "info", reason ?? outcome, { reason: detail });
      case "error":
        return say("warn", "delivery_rejected", { reason: detail });
      default: {
        // The detail may be another worker's words, with anything in them.
        const level = outcome === "failed" || outcome === "retrying" ? "warn" : "info";
        return say(level, `job_${outcome}`, { flow, jobId: jobs?.[0], attempt: decision.attempt, reason });
      }
    }
  }
}
