// Runs the `StoreWriter` on a thread of its own, so that waiting for the disk does not hold up answering webhooks.
import { type Mistake, UsageError } from "../../system/errors.ts";
import type { Writes } from "./writer.ts";

export type ToThread = { open: [database: string, queueFile: string] } | {
  id: number;
  call: keyof Writes;
  args: unknown[];
};
export interface FromThread {
  id: number;
  result?: unknown;
  error?: { message: string; mistakes?: Mistake[] };
}

/** The id of the answer to `open`. */
export const OPENED = 0;

/** postern may not read its own bundle, so the build puts the thread's code here. */
declare const BUNDLED_THREAD: string | undefined;
const bundled = typeof BUNDLED_THREAD === "undefined" ? undefined : BUNDLED_THREAD;

export class WriterThread implements Writes {
  #worker: Worker;
  #calls = new Map<number, PromiseWithResolvers<unknown>>();
  #lastId = OPENED;
  #death?: Error;

  /** `undefined` where no thread can be had: from source, outside a folder that postern may read. */
  static async start(database: string, queueFile: string): Promise<WriterThread | undefined> {
    const source = new URL("./thread-main.ts", import.meta.url);
    if (!bundled && Deno.permissions.querySync({ name: "read", path: source }).state !== "granted") {
      return undefined;
    }
    const thread = new WriterThread(bundled ? `data:text/javascript;base64,${btoa(bundled)}` : source);
    try {
      await thread.#ask(OPENED, { open: [database, queueFile] });
      return thread;
    } catch {
      thread.stop();
      return undefined;
    }
  }

  private constructor(code: string | URL) {
    this.#worker = new Worker(code, { type: "module", name: "store" });
    this.#worker.onmessage = ({ data: { id, result, error } }: MessageEvent<FromThread>) => {
      const call = this.#calls.get(id);
      this.#calls.delete(id);
      if (!error) call?.resolve(result);
      else call?.reject(error.mistakes ? new UsageError(...error.mistakes) : new Error(error.message));
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.#fail(new Error(`the store's thread failed (${event.message}): restart postern`));
    };
  }

  apply = this.#remote("apply");
  claim = this.#remote("claim");
  expire = this.#remote("expire");
  survey = this.#remote("survey");
  giveBack = this.#remote("giveBack");
  forget = this.#remote("forget");
  dropCounters = this.#remote("dropCounters");
  close = this.#remote("close");

  stop(): void {
    this.#worker.terminate();
    this.#fail(new Error("the store is closed"));
  }

  #remote<Name extends keyof Writes>(call: Name): Writes[Name] {
    const remote = (...args: unknown[]): Promise<unknown> => {
      const id = ++this.#lastId;
      return this.#ask(id, { id, call, args });
    };
    return remote as Writes[Name];
  }

  #ask(id: number, message: ToThread): Promise<unknown> {
    if (this.#death) return Promise.reject(this.#death);
    const call = Promise.withResolvers();
    this.#worker.postMessage(message);
    this.#calls.set(id, call);
    return call.promise;
  }

  #fail(error: Error): void {
    this.#death ??= error;
    for (const call of this.#calls.values()) call.reject(error);
    this.#calls.clear();
  }
}
