import { setImmediate } from "node:timers/promises";
import type { Sighting } from "../store/queue.ts";
import type { Row } from "../store/store.ts";
import { MINUTE } from "../system/clock.ts";
import { type Books, changeLife } from "./change.ts";
import type { Life } from "./life.ts";
import { readLifeRow } from "./read.ts";
import { idIn, joining, lifeKey, lifeRow, shelfOf } from "./rows.ts";
import { adopt, reconcile } from "./sightings.ts";

const PROGRESS_KEY = "jobs:tracked";
const PAGE = 250;
const SHORT_QUEUE = 2000;
/** A job that came and one that went leave the counts equal, so now and then they are not trusted. */
const AUDIT_EVERY = 10 * MINUTE;
/** An audit reads every waiting id. After a long one, this many times as long passes before the next. */
const AUDIT_REST = 10;
const LONG_AUDIT_MS = 200;

/** How far any instance has followed the queue. */
interface Progress {
  cursor?: string;
  auditedAt?: number;
  /** How many more waited in the queue than had a waiting life, after the last audit. */
  surplus: number;
  /** News was lost, and no audit has made up for it yet. */
  behind?: boolean;
}

/**
 * Keeps lives in step with what others do to the queue: BullMQ workers, `take`, and consumers of the queue file.
 * Each change expects the row it rests on, so any number may run at once, and each line is written once.
 */
export class Tracker {
  #books: Books;
  #restUntil = 0;

  constructor(books: Books) {
    this.#books = books;
  }

  /** Like `catchUp`, for somebody who is waiting: it leaves a long queue to a running postern. */
  async glance(): Promise<void> {
    const { store } = this.#books;
    const sizes = await Promise.all([store.queue.size(), store.count(shelfOf("waiting"))]);
    if (Math.max(...sizes) <= SHORT_QUEUE) await this.catchUp();
  }

  async catchUp(): Promise<void> {
    const { store, clock } = this.#books;
    const row = await store.read<Progress>(PROGRESS_KEY);
    const known: Progress = row?.value ?? { surplus: 0 };
    let progress = await this.#followNews(known);

    const overdue = known.auditedAt !== undefined && Math.abs(clock.now() - known.auditedAt) > AUDIT_EVERY;
    const rested = performance.now() >= this.#restUntil;
    if (rested && (progress.behind || overdue || !await this.#countsAgree(progress.surplus))) {
      const started = performance.now();
      progress = { cursor: progress.cursor, surplus: await this.#audit(), auditedAt: clock.now() };
      const took = performance.now() - started;
      if (took > LONG_AUDIT_MS) this.#restUntil = started + Math.min(AUDIT_REST * took, MINUTE);
    }
    if (progress === known) return;
    await store.commit({
      expect: [[PROGRESS_KEY, row?.version]],
      put: [{ key: PROGRESS_KEY, value: progress }],
    });
  }

  async #followNews(progress: Progress): Promise<Progress> {
    const { ids, cursor, incomplete, more } = await this.#books.store.queue.news(progress.cursor);
    if (cursor === progress.cursor && !incomplete) return progress;
    await this.#update(ids);
    const next = { ...progress, cursor, behind: progress.behind || incomplete };
    return more ? this.#followNews(next) : next;
  }

  /** Jobs come and go meanwhile, so the lives are counted on either side of the queue. */
  async #countsAgree(surplus: number): Promise<boolean> {
    const { store } = this.#books;
    const [before, queued, after] = await Promise.all([
      store.count(shelfOf("waiting")),
      store.queue.size(),
      store.count(shelfOf("waiting")),
    ]);
    return queued - surplus >= Math.min(before, after) && queued - surplus <= Math.max(before, after);
  }

  /** Looks at every job on which the queue and the shelves differ. Resolves to the surplus. */
  async #audit(): Promise<number> {
    const { store } = this.#books;
    const idsOn = async (state: "waiting" | "running"): Promise<Set<string>> =>
      new Set((await store.keys(shelfOf(state))).map(idIn));
    const [waiting, running] = await Promise.all([idsOn("waiting"), idsOn("running")]);
    const census = await store.queue.census();
    const queued = new Set(census.waiting);
    const missing = waiting.difference(queued);
    const unknown = queued.difference(waiting);

    const stillWaiting = await this.#update([
      ...new Set([...missing, ...running, ...census.running, ...unknown]),
    ]);
    await store.queue.restore(
      [...missing.union(running).difference(queued)].filter((id) => stillWaiting.has(id)),
    );
    const repeats = census.waiting.length - queued.size;
    return repeats + unknown.difference(stillWaiting).size;
  }

  /** Brings these jobs' lives up to date, and resolves to those that then wait. */
  async #update(ids: string[]): Promise<Set<string>> {
    const { store } = this.#books;
    const waiting = new Set<string>();
    const pending = [...ids];
    while (pending.length) {
      const page = pending.splice(0, PAGE);
      // Rows first: a change then fails if postern has moved the job since it was seen.
      const rows = await Promise.all(page.map((id) => readLifeRow(store, id)));
      const sightings = await store.queue.inspect(page);
      const newcomers = await Promise.all(
        page.map((id, i) => rows[i] ? undefined : this.#lifeFor(id, sightings[i])),
      );
      await Promise.all(page.map(async (id, i) => {
        const newcomer = newcomers[i];
        if (!rows[i] && !newcomer) return;
        const row = newcomer ? await this.#enrol(newcomer) : rows[i];
        const life = row && await this.#apply(row, sightings[i]);
        if (!life) pending.push(id);
        else if (life.state === "waiting") waiting.add(id);
      }));
      // The embedded store is synchronous: let webhooks in between pages.
      await setImmediate();
    }
    return waiting;
  }

  async #lifeFor(id: string, { special, queuedAt, notBefore, state }: Sighting): Promise<Life | undefined> {
    const { store, clock } = this.#books;
    const message = special || state === "gone" ? undefined : await store.queue.message(id);
    return message && adopt(message, queuedAt ?? clock.now(), notBefore);
  }

  async #enrol(life: Life): Promise<Row<Life> | undefined> {
    const now = this.#books.clock.now();
    const version = await this.#books.store.commit({
      expect: [[lifeKey(life.id), undefined]],
      put: [lifeRow(life, now)],
      append: joining(life, now),
    });
    return version ? { value: life, version } : undefined;
  }

  /** `undefined` if somebody else wrote the row first. */
  async #apply(row: Row<Life>, seen: Sighting): Promise<Life | undefined> {
    const change = reconcile(row.value, seen, this.#books.clock.now());
    if (!change) return row.value;
    return (await changeLife(this.#books, row, change))?.value;
  }
}
