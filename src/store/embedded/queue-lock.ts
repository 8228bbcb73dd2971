import { Buffer } from "node:buffer";
import { dirname } from "node:path";
import { exists, ifPresent } from "../../system/files.ts";
import { idOf, linesAt, openAtEnd, writeLines } from "./lines.ts";

/** The queue file and those that postern keeps beside it. */
export interface QueuePaths {
  queue: string;
  /** The queue file, while postern changes it. */
  writing: string;
  /** The queue file, while `take` hands it over. */
  taking: string;
  /** What `take` is putting back. It counts from the moment `taking` is gone. */
  rest: string;
  /** The next version of the queue file. It counts only once it is renamed. */
  draft: string;
  /** The last ids in a file that a crash left aside. The store may not know that they were queued. */
  recovered: string;
  /** It exists while the queue is paused. It is a file, as `take` works without the database. */
  paused: string;
}

export const pathsOf = (queue: string): QueuePaths => ({
  queue,
  writing: `${queue}.writing`,
  taking: `${queue}.taking`,
  rest: `${queue}.rest`,
  draft: `${queue}.draft`,
  recovered: `${queue}.recovered`,
  paused: `${queue}.paused`,
});

/** More lines than one append can have. */
const LONGEST_APPEND = 5000;

/** Another process has the lock. */
export class Busy extends Error {}

export const remove = (path: string): void => ifPresent(() => Deno.removeSync(path));

/** Renames `from` if it exists, and tells whether it did. */
export function moved(from: string, to: string): boolean {
  return ifPresent(() => {
    Deno.renameSync(from, to);
    return true;
  }) ?? false;
}

export function syncDirectoryOf(path: string): void {
  if (Deno.build.os === "windows") return;
  using directory = Deno.openSync(dirname(path));
  directory.syncSync();
}

/** Holds the lock on `path` until it is disposed of, or the process dies. */
export function lock(path: string, ifHeld: "wait" | "throw"): Disposable {
  const file = Deno.openSync(`${path}.lock`, { create: true, write: true });
  if (ifHeld === "wait") file.lockSync(true);
  else if (!file.tryLockSync(true)) {
    file.close();
    throw new Busy(`${path} is locked by another process`);
  }
  return file;
}

/** Excludes other postern processes. Only the holder of the lock makes `writing`, so one found here is a crash's. */
export function lockAndRecover(paths: QueuePaths, ifHeld: "wait" | "throw"): Disposable {
  const held = lock(paths.queue, ifHeld);
  try {
    if (exists(paths.writing)) restore(paths);
    return held;
  } catch (error) {
    held[Symbol.dispose]();
    throw error;
  }
}

function restore({ queue, writing, taking, rest, recovered }: QueuePaths): void {
  if (exists(taking)) remove(rest);
  else moved(rest, writing);
  const last = linesAt(writing).map(idOf).toArray().slice(-LONGEST_APPEND);
  using file = openAtEnd(writing);
  // Somebody may have made a queue file since, and the rename would replace it.
  writeLines(file, linesAt(queue));
  syncDirectoryOf(queue);
  try {
    using ids = openAtEnd(recovered);
    writeLines(ids, last.map((id) => Buffer.from(`{"id":"${id}"}\n`)));
  } catch {
    // On a full disk, a line that may be repeated is better than a queue that nobody can drain.
  }
  Deno.renameSync(writing, queue);
}
