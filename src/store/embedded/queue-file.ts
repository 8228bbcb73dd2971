import { Buffer } from "node:buffer";
import { dirname } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { exists, ifPresent } from "../../system/files.ts";
import type { QueueState } from "../queue.ts";
import { countJobLines, countPathOf } from "./line-count.ts";
import { idOf, isJob, type JobLine, linesAt, openAtEnd, writeLines } from "./lines.ts";
import { lockAndRecover, moved, pathsOf, type QueuePaths, remove, syncDirectoryOf } from "./queue-lock.ts";
import { returnAbandoned, takeLines } from "./take.ts";

/** Whoever asks for the state reads about this much at most. */
const MOST_UNCOUNTED = 256 * 1024;

/**
 * Jobs as JSON lines. A consumer claims them by renaming the file, without any lock. To change the file, postern
 * claims it in the same way and then renames it back, so no line can land in a file that a consumer already has.
 * Except where it says otherwise, a method throws `Busy` rather than wait for another process.
 */
export class QueueFile {
  readonly path: string;
  #paths: QueuePaths;
  #uncounted = 0;

  constructor(path: string) {
    this.path = path;
    this.#paths = pathsOf(path);
  }

  get isPaused(): boolean {
    return exists(this.#paths.paused);
  }

  pause(): void {
    Deno.writeTextFileSync(this.#paths.paused, "");
    syncDirectoryOf(this.path);
  }

  resume(): void {
    remove(this.#paths.paused);
    syncDirectoryOf(this.path);
  }

  /** Makes the file's folder, and returns to the queue what a crash left aside. It waits its turn. */
  recover(): void {
    this.#requirePlainFile();
    this.#makeFolder();
    using _ = lockAndRecover(this.#paths, "wait");
  }

  /** Like `recover`, for a process that goes on while another crashes. `settled`: no job awaits a second try. */
  tidy(settled: boolean): void {
    this.#makeFolder();
    using _ = lockAndRecover(this.#paths, "throw");
    if (settled) remove(this.#paths.recovered);
  }

  /**
   * Writes `jobs` durably and calls `confirm`. Consumers see them only after that, and not at all if it throws.
   * With `skipPresent`, looks for them among the unread lines first.
   */
  append(jobs: JobLine[], skipPresent: boolean, confirm?: () => void): void {
    if (!jobs.length) return;
    const { queue, taking, recovered } = this.#paths;
    using _ = lockAndRecover(this.#paths, "throw");
    // In the order that lines travel, so that a rename in between hides none.
    const unread = skipPresent ? [queue, `${queue}.processing`, taking] : [];
    // Even a first try may come after another process's, which crashed.
    const present = new Set(linesAt(...unread, recovered).map(idOf));
    const absent = new Map(jobs.filter(({ id }) => !present.has(id)).map(({ id, text }) => [id, text]));
    if (absent.size) this.#write([...absent.values()].join(""), confirm);
  }

  /** Like `append`, for lines that have been in the queue before. */
  appendAgain(lines: string, confirm: () => void): void {
    using _ = lockAndRecover(this.#paths, "throw");
    this.#write(lines, confirm);
  }

  /**
   * Passes up to `limit` waiting lines to `handOver`, oldest first, and returns how many. A line is removed
   * only after `handOver` has returned for it. It waits its turn, and passes none during a pause.
   */
  take(limit: number, handOver: (line: Buffer) => void): number {
    return this.isPaused ? 0 : takeLines(this.#paths, limit, handOver);
  }

  /** Oldest first. Another process may be changing them, so any may be missing. */
  lines(): IteratorObject<Buffer> {
    return linesAt(this.#paths.taking, this.path, this.#paths.writing).filter(isJob);
  }

  /** Oldest first, and none is missing. */
  waitingIds(): string[] {
    using _ = lockAndRecover(this.#paths, "throw");
    return this.lines().map(idOf).toArray();
  }

  /** Those that a `take` is handing over. */
  claimedIds(): string[] {
    return linesAt(this.#paths.taking).filter(isJob).map(idOf).toArray();
  }

  /** Empties the file into `keep`, which must have stored the lines durably when it returns. */
  drain(keep: (lines: Iterable<Buffer>) => void): void {
    this.#whileRenamed((writing) => {
      keep(linesAt(writing).filter(isJob));
      remove(writing);
    });
  }

  /** Takes the jobs with these ids out, and gives those that were there. */
  remove(ids: Set<string>): Set<string> {
    return this.#whileRenamed((writing) => {
      const present = new Set(linesAt(writing).map(idOf).filter((id) => ids.has(id)));
      if (present.size) this.#replace(linesAt(writing).filter((line) => !ids.has(idOf(line))));
      return present;
    });
  }

  prepend(lines: Iterable<string>): void {
    this.#whileRenamed((writing) => {
      function* together(): Generator<Buffer> {
        for (const line of lines) yield Buffer.from(line);
        yield* linesAt(writing);
      }
      this.#replace(together());
    });
  }

  state(): QueueState {
    this.#requirePlainFile();
    const { queue, writing, taking } = this.#paths;
    const open = (path: string): Deno.FsFile | undefined => ifPresent(() => Deno.openSync(path));
    using claimed = open(taking);
    // An append moves the file aside and back.
    using file = open(queue) ?? open(writing) ?? open(queue);
    const first = claimed && countJobLines(claimed, countPathOf(taking));
    const rest = file && countJobLines(file, countPathOf(queue));
    return { waiting: (first?.waiting ?? 0) + (rest?.waiting ?? 0), oldest: first?.oldest ?? rest?.oldest };
  }

  #requirePlainFile(): void {
    if (ifPresent(() => Deno.lstatSync(this.path))?.isFile === false || /[\\/]$/.test(this.path)) {
      throw new UsageError(
        `POSTERN_QUEUE_FILE: expected a plain file, and ${this.path} is a folder, link or pipe`,
      );
    }
  }

  #makeFolder(): void {
    Deno.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
  }

  #write(text: string, confirm?: () => void): void {
    const { queue, writing } = this.#paths;
    const existed = moved(queue, writing);
    using file = openAtEnd(writing);
    const end = file.seekSync(0, Deno.SeekMode.Current);
    try {
      writeLines(file, [Buffer.from(text)]);
      if (!existed) syncDirectoryOf(queue);
      confirm?.();
    } catch (error) {
      file.truncateSync(end);
      remove(countPathOf(queue));
      throw error;
    } finally {
      Deno.renameSync(writing, queue);
    }
    this.#uncounted += text.length;
    if (this.#uncounted < MOST_UNCOUNTED) return;
    this.#uncounted = 0;
    countJobLines(file, countPathOf(queue));
  }

  /** Runs `change` while the queue file, if there is one, is out of consumers' reach. */
  #whileRenamed<T>(change: (writing: string) => T): T {
    const { queue, writing } = this.#paths;
    returnAbandoned(this.#paths);
    using _ = lockAndRecover(this.#paths, "throw");
    moved(queue, writing);
    try {
      return change(writing);
    } finally {
      moved(writing, queue);
    }
  }

  #replace(lines: Iterable<Buffer>): void {
    const { queue, writing, draft } = this.#paths;
    try {
      using file = Deno.createSync(draft);
      writeLines(file, lines);
      remove(countPathOf(queue));
      countJobLines(file, countPathOf(queue));
      Deno.renameSync(draft, writing);
      syncDirectoryOf(queue);
    } finally {
      remove(draft);
    }
  }
}
