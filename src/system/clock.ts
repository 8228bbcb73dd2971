export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export interface Clock {
  /** The time of day, which may step either way. */
  now(): number;
  /** Never steps, and means nothing to another process. It may stand still while the machine sleeps. */
  monotonic(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  sleep: (ms, signal) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const wake = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.min(ms, LONGEST_TIMER));
      signal?.addEventListener("abort", wake);
    }),
};

/** Tells how long ago it was started, by whichever clock says longer, so that nothing seems fresher than it is. */
export function stopwatch(clock: Clock): () => number {
  const [now, monotonic] = [clock.now(), clock.monotonic()];
  return () => Math.max(clock.now() - now, clock.monotonic() - monotonic);
}

/** Forges state times in whole seconds, so comparisons with theirs start from here. */
export const wholeSecond = (time: number): number => time - time % SECOND;

export const isoSecond = (time: number): string => new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
