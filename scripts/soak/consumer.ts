import { ifPresent } from "../../src/system/files.ts";
import type { QueuedJob } from "./script.ts";

const DRAIN_EVERY_MS = 5;
const SHIFT_MS = 3000;

/**
 * Drains the queue file by the rename protocol, eagerly and without looking at ids, so that a repeat shows.
 * It rests every other shift, so that there are waiting jobs to withdraw.
 */
export class Consumer {
  #jobs: QueuedJob[] = [];
  #path: string;
  #timer = setInterval(() => {
    if (Date.now() % (2 * SHIFT_MS) < SHIFT_MS) this.drain();
  }, DRAIN_EVERY_MS);

  constructor(path: string) {
    this.#path = path;
  }

  /** Returns every job so far. */
  drain(): QueuedJob[] {
    const processing = `${this.#path}.processing`;
    ifPresent(() => {
      Deno.renameSync(this.#path, processing);
      const lines = Deno.readTextFileSync(processing).split("\n").filter(Boolean);
      for (const line of lines) this.#jobs.push(JSON.parse(line));
      Deno.removeSync(processing);
    });
    return this.#jobs;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }
}
