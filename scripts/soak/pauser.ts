import { Queue } from "bullmq-5";
import { SECOND, systemClock } from "../../src/system/clock.ts";

const LONGEST_SPELL = 2 * SECOND;

/** A BullMQ 5 client that keeps pausing and resuming the queue, as pi-dispatch's own commands do. */
export class Pauser {
  pauses = 0;
  #stop = new AbortController();
  #done: Promise<void>;

  constructor(port: number) {
    const connection = { host: "127.0.0.1", port, maxRetriesPerRequest: null, retryStrategy: () => 20 };
    this.#done = this.#work(new Queue("pi-jobs", { connection }).on("error", () => {}));
  }

  /** Leaves the queue resumed. */
  stop(): Promise<void> {
    this.#stop.abort();
    return this.#done;
  }

  async #work(queue: Queue): Promise<void> {
    const { signal } = this.#stop;
    const spell = (): Promise<void> => systemClock.sleep(Math.random() * LONGEST_SPELL, signal);
    while (!signal.aborted) {
      await insist(() => queue.pause());
      this.pauses++;
      await spell();
      await insist(() => queue.resume());
      await spell();
    }
    await queue.close();
  }
}

/** A Valkey that was killed refuses commands while it loads its data. */
async function insist(command: () => Promise<void>): Promise<void> {
  try {
    await command();
  } catch {
    await systemClock.sleep(SECOND / 10);
    await insist(command);
  }
}
