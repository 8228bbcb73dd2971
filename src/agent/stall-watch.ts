import type { AttemptFailure } from "../jobs/worker/runner.ts";
import { type Clock, MINUTE, SECOND } from "../system/clock.ts";
import { printable } from "../system/text.ts";
import type { AgentNews } from "./agents/agent.ts";

/** Some agents try to reach their model for ever. */
const LONGEST_TROUBLE = 3 * MINUTE;

/** Aborts its signal, with an `AttemptFailure`, when an agent has stopped getting anywhere. */
export class StallWatch implements Disposable {
  #stalled = new AbortController();
  #ended = new AbortController();
  #idleFor = 0;
  #trouble?: { words: string; lasted: number };

  constructor(longestIdle: number | undefined, clock: Clock) {
    this.#watch(longestIdle ?? Infinity, clock);
  }

  get signal(): AbortSignal {
    return this.#stalled.signal;
  }

  hear({ isProgress, trouble }: AgentNews): void {
    if (isProgress) [this.#idleFor, this.#trouble] = [0, undefined];
    else if (trouble) this.#trouble = { words: trouble, lasted: this.#trouble?.lasted ?? 0 };
  }

  [Symbol.dispose](): void {
    this.#ended.abort("ended");
  }

  /** Counts in short sleeps, so that the hours for which a laptop slept count as one of them. */
  async #watch(longestIdle: number, clock: Clock): Promise<void> {
    while (this.#idleFor < longestIdle && (this.#trouble?.lasted ?? 0) < LONGEST_TROUBLE) {
      await clock.sleep(SECOND, this.#ended.signal);
      if (this.#ended.signal.aborted) return;
      this.#idleFor += SECOND;
      if (this.#trouble) this.#trouble.lasted += SECOND;
    }
    const detail = this.#trouble
      ? `it cannot reach its model: ${printable(this.#trouble.words).slice(0, 300)}`
      : `no progress for ${longestIdle / MINUTE} min`;
    this.#stalled.abort({ reason: "stalled", detail } satisfies AttemptFailure);
  }
}
