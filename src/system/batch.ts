import { setImmediate } from "node:timers";

const LARGEST_BATCH = 500;

/**
 * Turns a function over many inputs into one over a single input. Calls made in one turn of the event loop,
 * or while `atOnce` batches are under way, share the next batch, in order. If a batch throws, all its calls reject.
 */
export function batched<In, Out>(
  run: (inputs: In[]) => Out[] | Promise<Out[]>,
  atOnce: number = 1,
): (input: In) => Promise<Out> {
  const waiting: { input: In; resolve(output: Out): void; reject(error: unknown): void }[] = [];
  let underWay = 0;
  let isScheduled = false;

  function schedule(): void {
    if (isScheduled || !waiting.length || underWay === atOnce) return;
    isScheduled = true;
    setImmediate(runNext);
  }

  async function runNext(): Promise<void> {
    const calls = waiting.splice(0, LARGEST_BATCH);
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
