import { Buffer } from "node:buffer";
import { dirname } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { ifPresent } from "../../system/files.ts";
import { linesAt, linesIn, openAtEnd, writeLines } from "./lines.ts";
import {
  custody,
  idOf,
  lock,
  moved,
  pathsOf,
  type QueuePaths,
  remove,
  syncDirectoryOf,
} from "./queue-custody.ts";
import type { Message, QueueState } from "../queue.ts";

/** Written over the first byte of a line that has been handed over, which works on a full disk too. */
const TAKEN = Buffer.from("#");
const isJob = (line: Buffer): boolean => line[0] !== TAKEN[0] && line.length > "\r\n".length;

/**
 * Jobs as JSON lines. A consumer claims them by renaming the file, without any lock. To append, postern claims
 * the file in the same way and then renames it back, so no line can land in a file that a consumer already has.
 */
export class QueueFile {
  readonly path: string;
  #paths: QueuePaths;

  constructor(path: string) {
    this.path = path;
    this.#paths = pathsOf(path);
  }

  /** Makes the file's folder, and returns to the queue what a crash left aside. */
  recover(): void {
    if (ifPresent(() => Deno.lstatSync(this.path))?.isFile === false || /[\\/]$/.test(this.path)) {
      throw new UsageError(
        `POSTERN_QUEUE_FILE: expected a plain file, and ${this.path} is a folder, link or pipe`,
      );
    }
    this.#makeFolder();
    using _ = custody(this.#paths, "wait");
  }

  /** Like `recover`, for a process that goes on while another crashes. `settled`: no job awaits a second try. */
  tidy(settled: boolean): void {
    this.#makeFolder();
    using _ = custody(this.#paths, "throw");
    if (settled) remove(this.#paths.recovered);
  }

  /**
   * Writes `jobs` durably and calls `confirm`. Consumers see them only after that, and not at all if it throws.
   * With `skipPresent`, looks for them among the unread lines first. Throws `Busy` rather than wait.
   */
  append(jobs: Message[], skipPresent: boolean, confirm?: () => void): void {
    if (!jobs.length) return;
    const { queue, writing, taking, recovered } = this.#paths;
    using _ = custody(this.#paths, "throw");
    // In the order that lines travel, so that a rename in between hides none.
    const unread = skipPresent ? [queue, `${queue}.processing`, taking] : [];
    // Even a first try may come after another process's, which crashed.
    const present = new Set(linesAt(...unread, recovered).map(idOf));
    const lines = jobs.filter(({ id }) => !present.has(id) && present.add(id))
      .map(({ id, data }) => JSON.stringify({ id, ...data }) + "\n");
    if (!lines.length) return;

    const existed = moved(queue, writing);
    using file = openAtEnd(writing);
    const end = file.seekSync(0, Deno.SeekMode.Current);
    try {
      writeLines(file, [Buffer.from(lines.join(""))]);
      if (!existed) syncDirectoryOf(queue);
      confirm?.();
    } catch (error) {
      file.truncateSync(end);
      throw error;
    } finally {
      Deno.renameSync(writing, queue);
    }
  }

  /**
   * Passes up to `limit` waiting lines to `handOver`, oldest first, and returns how many. A line is removed
   * only after `handOver` has returned for it.
   */
  take(limit: number, handOver: (line: Uint8Array) => void): number {
    const { queue, taking } = this.#paths;
    using _ = lock(taking, "wait");
    // A `take` that was killed may have left the oldest lines behind.
    custody(this.#paths, "wait")[Symbol.dispose]();
    const leftOver = this.#takeClaimed(limit, handOver);
    if (leftOver === limit) return leftOver;
    {
      using _ = custody(this.#paths, "wait");
      moved(queue, taking);
    }
    return leftOver + this.#takeClaimed(limit - leftOver, handOver);
  }

  state(): QueueState {
    const { queue, writing, taking } = this.#paths;
    const state: QueueState = { waiting: 0, oldest: undefined };
    // An append moves the file aside and back.
    using file = [queue, writing, queue].values().map((path) => ifPresent(() => Deno.openSync(path))).find(
      Boolean,
    );
    for (const lines of [linesAt(taking), file ? linesIn(file) : [].values()]) {
      for (const line of lines.filter(isJob)) {
        state.oldest ??= idOf(line);
        state.waiting++;
      }
    }
    return state;
  }

  #makeFolder(): void {
    Deno.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
  }

  #takeClaimed(limit: number, handOver: (line: Uint8Array) => void): number {
    const { taking } = this.#paths;
    using marks = ifPresent(() => Deno.openSync(taking, { write: true }));
    if (!marks) return 0;
    let [taken, offset, finished] = [0, 0, false];
    try {
      for (const line of linesAt(taking)) {
        if (isJob(line)) {
          if (taken === limit) return taken;
          handOver(line);
          taken++;
          marks.seekSync(offset, Deno.SeekMode.Start);
          marks.writeSync(TAKEN);
        }
        offset += line.length;
      }
      finished = true;
      return taken;
    } finally {
      if (finished) remove(taking);
      else this.#putBack();
    }
  }

  /** Returns the claimed lines that were not handed over to the front of the queue. */
  #putBack(): void {
    const { queue, writing, taking, rest } = this.#paths;
    using _ = custody(this.#paths, "wait");
    if (!moved(queue, writing)) Deno.writeTextFileSync(writing, "");
    try {
      using file = Deno.createSync(rest);
      writeLines(file, linesAt(taking, writing).filter(isJob));
    } catch {
      // No room for a copy: the lines stay claimed, and the next `take` begins with them.
      remove(rest);
      return Deno.renameSync(writing, queue);
    }
    Deno.removeSync(taking);
    Deno.renameSync(rest, writing);
    Deno.renameSync(writing, queue);
  }
}
