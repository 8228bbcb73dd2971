// Handing over the lines of the queue file, one at a time, to a reader that may be slow or die.
import type { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { exists, ifPresent } from "../../system/files.ts";
import { countJobLines, countPathOf } from "./line-count.ts";
import { isJob, linesAt, TAKEN, writeLines } from "./lines.ts";
import { Busy, lock, lockAndRecover, moved, type QueuePaths, remove } from "./queue-lock.ts";

export function takeLines(paths: QueuePaths, limit: number, handOver: (line: Buffer) => void): number {
  const { queue, taking } = paths;
  using _ = lock(taking, "wait");
  // A `take` that was killed may have left the oldest lines behind.
  lockAndRecover(paths, "wait")[Symbol.dispose]();
  const leftOver = takeClaimed(paths, limit, handOver);
  if (leftOver === limit || exists(paths.paused)) return leftOver;
  {
    using _ = lockAndRecover(paths, "wait");
    if (moved(queue, taking)) moved(countPathOf(queue), countPathOf(taking));
  }
  return leftOver + takeClaimed(paths, limit - leftOver, handOver);
}

/** Returns to the queue file what a killed `take` had claimed. */
export function returnAbandoned(paths: QueuePaths): void {
  if (!exists(paths.taking)) return;
  try {
    using _ = lock(paths.taking, "throw");
    if (exists(paths.taking)) putBack(paths);
  } catch (error) {
    if (!(error instanceof Busy)) throw error;
  }
}

function takeClaimed(paths: QueuePaths, limit: number, handOver: (line: Buffer) => void): number {
  using marks = ifPresent(() => Deno.openSync(paths.taking, { write: true }));
  if (!marks) return 0;
  let taken = 0;
  let offset = 0;
  let finished = false;
  try {
    for (const line of linesAt(paths.taking)) {
      if (isJob(line)) {
        // Not `exists`, which builds an error for an absent file: that takes longer than handing over a line.
        // What this call passes over, such as a folder that cannot be read, fails the steps before and after the loop.
        if (taken === limit || existsSync(paths.paused)) return taken;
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
    if (finished) remove(paths.taking);
    else putBack(paths);
    remove(countPathOf(paths.taking));
  }
}

/** Returns the claimed lines that were not handed over to the front of the queue. */
function putBack(paths: QueuePaths): void {
  const { queue, writing, taking, rest } = paths;
  using _ = lockAndRecover(paths, "wait");
  if (!moved(queue, writing)) Deno.writeTextFileSync(writing, "");
  try {
    using file = Deno.createSync(rest);
    writeLines(file, linesAt(taking, writing).filter(isJob));
    countJobLines(file, countPathOf(queue));
  } catch {
    // No room for a copy: the lines stay claimed, and the next `take` begins with them.
    remove(rest);
    return Deno.renameSync(writing, queue);
  }
  Deno.removeSync(taking);
  Deno.renameSync(rest, writing);
  Deno.renameSync(writing, queue);
}
