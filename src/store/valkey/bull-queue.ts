import type { Queue as Bull } from "bullmq";
import type { Redis } from "ioredis";
import { batched } from "../../system/batch.ts";
import type { Message, Queue, QueueState } from "../queue.ts";

const QUEUE_NAME = "pi-jobs";

const KEPT_SECONDS = 31 * 24 * 3600;
const JOB_OPTIONS = {
  attempts: 2,
  backoff: { type: "exponential", delay: 60_000 },
  removeOnComplete: { age: KEPT_SECONDS },
  removeOnFail: { age: KEPT_SECONDS },
};

/** pi-dispatch's queue. Adding a job whose id the queue still knows does nothing. */
export class BullQueue implements Queue {
  readonly destination: string;
  #redis: Redis;
  #opening?: Promise<Bull>;

  constructor(redis: Redis, label: string) {
    this.destination = `BullMQ queue ${QUEUE_NAME} at ${label}`;
    this.#redis = redis;
  }

  add: (jobs: Message[]) => Promise<void> = batched(async (groups: Message[][]) => {
    const queue = await this.#open();
    await queue.addBulk(
      groups.flat().map(({ id, data }) => ({ name: data.kind, data, opts: { jobId: id } })),
    );
    return [];
  });

  /** Reads BullMQ's keys directly, so that a report need not load it. */
  async state(): Promise<QueueState> {
    const lists = ["wait", "paused"].map((list) => `bull:${QUEUE_NAME}:${list}`);
    const [lengths, oldest, clients] = await Promise.all([
      Promise.all(lists.map((list) => this.#redis.llen(list))),
      Promise.all(lists.map((list) => this.#redis.lindex(list, -1))),
      // Some hosted servers forbid this command.
      this.#redis.client("LIST").then(String, () => undefined),
    ]);
    return {
      waiting: lengths[0] + lengths[1],
      oldest: oldest[0] ?? oldest[1] ?? undefined,
      workers: clients?.split("\n").filter((client) => WORKER.test(client)).length,
    };
  }

  /** BullMQ is slow to load, so that waits until it is needed. A failed start is tried afresh. */
  #open(): Promise<Bull> {
    return this.#opening ??= this.#start().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
  }

  async #start(): Promise<Bull> {
    const { Queue } = await import("bullmq");
    const queue = new Queue(QUEUE_NAME, {
      connection: this.#redis,
      defaultJobOptions: JOB_OPTIONS,
      skipWaitingForReady: true,
      // The check needs INFO, which an ACL may forbid.
      skipVersionCheck: true,
    });
    // The same errors reject the calls that they affect.
    queue.on("error", () => {});
    try {
      await queue.waitUntilReady();
      return queue;
    } catch (error) {
      await queue.close().catch(() => {});
      throw error;
    }
  }
}

const WORKER = new RegExp(` name=bull:${btoa(QUEUE_NAME)}( |:w:)`);
