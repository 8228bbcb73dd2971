import { setImmediate } from "node:timers/promises";
import type { QueueStatus } from "../store/queue.ts";
import type { Row } from "../store/store.ts";
import { MINUTE, SECOND } from "../system/clock.ts";
import { changeJob, type JobStore } from "./change.ts";
import { withdraw } from "./control.ts";
import { isUnfinished, type JobRecord } from "./record.ts";
import { readJobRow } from "./read.ts";
import { idIn, jobKey, jobRow, joining, shelfOf } from "./rows.ts";
import { adopt, reconcile, reconcileGone } from "./reconcile.ts";

const PROGRESS_KEY = "jobs:tracked";
const PAGE = 250;
const SHORT_QUEUE = 2000;
/** Draining the queue, cleaning it and a worker's death leave no news of the jobs concerned. */
const CHECK_EVERY = 10 * SECOND;
/** A job that came and one that went leave the counts equal, so now and then they are not trusted. */
const AUDIT_EVERY = 10 * MINUTE;
/** An audit reads every waiting id. After a long one, this many times as long passes before the next. */
const AUDIT_REST = 10;
const LONG_AUDIT_MS = 200;

/** How far any instance has followed the queue. */
interface TrackerProgress {
  cursor?: string;
  auditedAt?: number;
  /** How many more waited in the queue than had a waiting record, after the last audit. */
  surplus: number;
  /** News was lost, and no audit has made up for it yet. */
  behind?: boolean;
  /** Format 2 left cancelled jobs where other clients could retry them. An audit has banned those. */
  hasBanned?: boolean;
}

/**
 * Keeps job records in step with what others do to the queue: BullMQ workers, `take`, and consumers of the queue file.
 * Each change expects the row it rests on, so any number may run at once, and each line is written once.
 */
export class Tracker {
  #jobStore: JobStore;
  #restUntil = 0;
  #cursor?: string;
  #checkedAt = -Infinity;

  constructor(jobStore: JobStore) {
    this.#jobStore = jobStore;
  }

  /** For somebody who is waiting: it leaves a long queue to a running postern. */
  async catchUpIfQueueIsShort(): Promise<void> {
    const { store } = this.#jobStore;
    const sizes = await Promise.all([store.queue.size(), store.count(shelfOf("waiting"))]);
    if (Math.max(...sizes) <= SHORT_QUEUE) await this.catchUp();
  }

  /** For a process that calls it all the time: while nothing happens, it mostly costs one command. */
  async catchUpIfDue(): Promise<void> {
    const { store, clock } = this.#jobStore;
    const isCheckDue = clock.monotonic() - this.#checkedAt >= CHECK_EVERY;
    if (isCheckDue || await store.queue.hasNews(this.#cursor)) await this.#catchUp(isCheckDue);
  }

  /** Brings every record up to date with the queue. */
  catchUp(): Promise<void> {
    return this.#catchUp(true);
  }

  async #catchUp(checksForStalls: boolean): Promise<void> {
    const { store, clock } = this.#jobStore;
    if (checksForStalls) {
      await store.queue.recoverStalled();
      this.#checkedAt = clock.monotonic();
    }
    const row = await store.read<TrackerProgress>(PROGRESS_KEY);
    const known: TrackerProgress = row?.value ?? { surplus: 0 };
    let progress = await this.#followNews(known);

    const overdue = known.auditedAt !== undefined && Math.abs(clock.now() - known.auditedAt) > AUDIT_EVERY;
    const rested = performance.now() >= this.#restUntil;
    if (rested && (progress.behind || overdue || !await this.#countsAgree(progress.surplus))) {
      const started = performance.now();
      if (!progress.hasBanned) await this.#update((await store.keys(shelfOf("cancelled"))).map(idIn));
      const surplus = await this.#audit(progress.behind);
      progress = { cursor: progress.cursor, surplus, auditedAt: clock.now(), hasBanned: true };
      const took = performance.now() - started;
      if (took > LONG_AUDIT_MS) this.#restUntil = started + Math.min(AUDIT_REST * took, MINUTE);
    }
    this.#cursor = progress.cursor;
    if (progress === known) return;
    await store.commit({
      expect: [[PROGRESS_KEY, row?.version]],
      put: [{ key: PROGRESS_KEY, value: progress }],
    });
  }

  async #followNews(progress: TrackerProgress): Promise<TrackerProgress> {
    const { ids, cursor, incomplete, more } = await this.#jobStore.store.queue.news(progress.cursor);
    if (cursor === progress.cursor && !incomplete) return progress;
    const next = { ...progress, cursor, behind: progress.behind || incomplete };
    await this.#update(ids, next.behind);
    return more ? this.#followNews(next) : next;
  }

  /** Jobs come and go meanwhile, so the records are counted on either side of the queue. */
  async #countsAgree(surplus: number): Promise<boolean> {
    const { store } = this.#jobStore;
    const [before, queued, after] = await Promise.all([
      store.count(shelfOf("waiting")),
      store.queue.size(),
      store.count(shelfOf("waiting")),
    ]);
    return queued - surplus >= Math.min(before, after) && queued - surplus <= Math.max(before, after);
  }

  /** Looks at every job on which the queue and the shelves differ. Resolves to the surplus. */
  async #audit(behind?: boolean): Promise<number> {
    const { store } = this.#jobStore;
    const idsOn = async (state: "waiting" | "running"): Promise<Set<string>> =>
      new Set((await store.keys(shelfOf(state))).map(idIn));
    const [waiting, running] = await Promise.all([idsOn("waiting"), idsOn("running")]);
    const census = await store.queue.census();
    const queued = new Set(census.waiting);
    const missing = waiting.difference(queued);
    const unknown = queued.difference(waiting);

    // Without news, only the queue's line shows that a job was promoted, delayed or tried meanwhile.
    const doubtful = behind && waiting.size <= SHORT_QUEUE ? waiting : missing;
    const stillWaiting = await this.#update(
      [...new Set([...doubtful, ...running, ...census.running, ...unknown])],
      behind,
    );
    await store.queue.restore(
      [...missing.union(running).difference(queued)].filter((id) => stillWaiting.has(id)),
    );
    const repeats = census.waiting.length - queued.size;
    return repeats + unknown.difference(stillWaiting).size;
  }

  /** Brings these jobs' records up to date, and resolves to those that then wait. */
  async #update(ids: string[], behind?: boolean): Promise<Set<string>> {
    const { store } = this.#jobStore;
    const waiting = new Set<string>();
    const gone: Row<JobRecord>[] = [];
    const pending = [...ids];
    while (pending.length) {
      const page = pending.splice(0, PAGE);
      // Rows first: a change then fails if postern has moved the job since it was seen.
      const rows = await Promise.all(page.map((id) => readJobRow(store, id)));
      const statuses = await store.queue.inspect(page);
      const adoptedJobs = await Promise.all(
        page.map((id, i) => rows[i] ? undefined : this.#recordFor(id, statuses[i])),
      );
      await Promise.all(page.map(async (id, i) => {
        const adopted = adoptedJobs[i];
        if (!rows[i] && !adopted) return;
        const row = adopted ? await this.#create(adopted) : rows[i];
        if (row && statuses[i].state === "gone") return gone.push(row);
        const job = row && await this.#apply(row, statuses[i]);
        if (!job) pending.push(id);
        else if (job.state === "waiting") waiting.add(id);
      }));
      // The embedded store is synchronous: let webhooks in between pages.
      await setImmediate();
    }
    await this.#endGone(gone.filter(({ value }) => isUnfinished(value) && !value.worker), behind);
    return waiting;
  }

  /** A row that has changed meanwhile is left to whoever changed it, or to the next audit. */
  async #endGone(rows: Row<JobRecord>[], behind?: boolean): Promise<void> {
    const { store, clock } = this.#jobStore;
    const seen = await store.queue.lastSeen(rows.map(({ value }) => value.id));
    while (rows.length) {
      await Promise.all(
        rows.splice(0, PAGE).map((row) => {
          const { id, state } = row.value;
          // If no news was missed, a job of which none is left was where its record says.
          const last = seen.get(id) ?? (!behind && state === "waiting" ? { state } : undefined);
          return changeJob(this.#jobStore, row, reconcileGone(row.value, last, clock.now()));
        }),
      );
    }
  }

  async #recordFor(
    id: string,
    { special, queuedAt, notBefore, state }: QueueStatus,
  ): Promise<JobRecord | undefined> {
    const { store, clock } = this.#jobStore;
    const message = special || state === "gone" ? undefined : await store.queue.message(id);
    return message && adopt(message, queuedAt ?? clock.now(), notBefore);
  }

  async #create(job: JobRecord): Promise<Row<JobRecord> | undefined> {
    const now = this.#jobStore.clock.now();
    const version = await this.#jobStore.store.commit({
      expect: [[jobKey(job.id), undefined]],
      put: [jobRow(job, now)],
      append: joining(job, now),
    });
    return version ? { value: job, version } : undefined;
  }

  /** `undefined` if somebody else wrote the row first. */
  async #apply(row: Row<JobRecord>, status: QueueStatus): Promise<JobRecord | undefined> {
    const change = reconcile(row.value, status, this.#jobStore.clock.now());
    const job = change ? (await changeJob(this.#jobStore, row, change))?.value : row.value;
    if (job?.withdrawn && job.state === "waiting") await withdraw(this.#jobStore, job.id, job.withdrawn);
    return job;
  }
}
