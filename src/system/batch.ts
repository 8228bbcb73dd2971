import { setImmediate } from "node:timers";

type Soon<T> = T | Promise<T>;

/**
 * Turns a function over many inputs into one over a single input. Calls made in one turn of the event loop,
 * or while `atOnce` batches are under way, share the next batch, in order. If a batch throws, all its calls reject.
 */
export function batched<In, Out>(
  run: (inputs: In[]) => Soon<Soon<Out>[]>,
  { atOnce = 1, largest = 500 }: { atOnce?: number; largest?: number } = {},
): (input: In) => Promise<Out> {
  const waiting: { input: In; resolve(output: Soon<Out>): void; reject(error: unknown): void }[] = [];
  let underWay = 0;
  let isScheduled = false;

  function schedule(): void {
    if (isScheduled || !waiting.length || underWay === atOnce) return;
    isScheduled = true;
    setImmediate(runNext);
  }

  async function runNext(): Promise<void> {
    const calls = waiting.splice(0, largest);
    isScheduled = false;
    underWay++;
    try {
      const outputs = await run(calls.map((call) => call.input));
      calls.forEach((call, i) => call.resolve(outputs[i]));
    } catch (error) {
      for (const call of calls) call.reject(error);
    }
    underWay--;
    schedule();
  }

  return (input) =>
    new Promise((resolve, reject) => {
      waiting.push({ input, resolve, reject });
      schedule();
    });
}
