import { styleText } from "node:util";
import { SECOND, systemClock } from "./clock.ts";

/** Writes all of `data`; one write may take only part. */
export function writeAll(output: { writeSync(bytes: Uint8Array): number }, data: string | Uint8Array): void {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  for (let done = 0; done < bytes.length;) done += output.writeSync(bytes.subarray(done));
}

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** Colours `text` when standard output is a terminal that wants colour. */
export const paint = (style: Style, text: string): string =>
  Deno.noColor || !Deno.stdout.isTerminal() ? text : styleText(style, text, { validateStream: false });

const GATHER_MS = 10;
/** Lines share a write of about this many characters. Each one that returns shows that the reader is alive. */
const BATCH = 32 * 1024;
const MOST_BATCHES = 256;
/** How long an exit waits for a reader that takes nothing. */
const PATIENCE = 2 * SECOND;

interface Output {
  write(bytes: Uint8Array): Promise<number>;
  writeSync(bytes: Uint8Array): number;
}

/** Writes lines off the main thread. When the reader falls too far behind, new ones are dropped and counted. */
export class LineWriter {
  dropped = 0;
  #output: Output;
  #reportDrops: (count: number) => void;
  #reported = 0;
  #filling = "";
  #full: string[] = [];
  #timer?: ReturnType<typeof setTimeout>;
  #writing?: Promise<void>;
  #written = 0;

  /** `reportDrops` is called once the reader has caught up again. */
  constructor(output: Output, reportDrops: (count: number) => void) {
    this.#output = output;
    this.#reportDrops = reportDrops;
  }

  add(line: string): void {
    if (this.#full.length >= MOST_BATCHES) return void this.dropped++;
    this.#filling += line + "\n";
    if (this.#filling.length >= BATCH) this.#closeBatch();
    if (!this.#writing) this.#timer ??= setTimeout(() => this.#start(), GATHER_MS);
  }

  /** Resolves when every line is written, or when the reader has stopped taking any. */
  async drain(): Promise<void> {
    for (let before = -1; this.#written > before && (this.#writing || this.#timer);) {
      before = this.#written;
      const waited = new AbortController();
      await Promise.race([this.#writing ?? this.#start(), systemClock.sleep(PATIENCE, waited.signal)]);
      waited.abort();
    }
  }

  /** For an exit that could not wait. A write that is still under way means that this one might never end. */
  flushIfIdle(): void {
    if (this.#writing) return;
    this.#closeBatch();
    try {
      writeAll(this.#output, this.#full.splice(0).join(""));
    } catch {
      // Nobody is left to tell.
    }
  }

  #closeBatch(): void {
    if (this.#filling) this.#full.push(this.#filling);
    this.#filling = "";
  }

  #start(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#writing = this.#writeBatches().then((succeeded) => {
      this.#writing = undefined;
      if (this.#filling || this.#full.length) this.#timer = setTimeout(() => this.#start(), GATHER_MS);
      if (!succeeded || this.dropped === this.#reported) return;
      this.#reportDrops(this.dropped - this.#reported);
      this.#reported = this.dropped;
    });
  }

  async #writeBatches(): Promise<boolean> {
    this.#closeBatch();
    let succeeded = true;
    for (let batch = this.#full.shift(); batch; batch = this.#full.shift()) {
      succeeded = await this.#write(batch);
    }
    return succeeded;
  }

  async #write(batch: string): Promise<boolean> {
    let bytes = new TextEncoder().encode(batch);
    while (bytes.length) {
      try {
        bytes = bytes.subarray(await this.#output.write(bytes));
        this.#written++;
      } catch (error) {
        // Whoever shares the pipe may have made it non-blocking.
        if (error instanceof Deno.errors.WouldBlock) await systemClock.sleep(GATHER_MS);
        else break;
      }
    }
    // A closed pipe or a full disk under the log must not stop events from becoming jobs.
    if (bytes.length) this.dropped += new TextDecoder().decode(bytes).split("\n").length - 1;
    return !bytes.length;
  }
}
