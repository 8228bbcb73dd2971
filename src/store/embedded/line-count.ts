// Counts the jobs in a queue file at a cost that its length does not change, by noting how far it has counted.
import { idOf, isBlank, isJob, linesIn, objectIn } from "./lines.ts";

/** The bytes from `start` to `end` held `lines` jobs. Since then the file can have grown, or had its front taken. */
interface Count {
  file: string;
  start: number;
  end: number;
  lines: number;
}

/** Where the count of the file at `path` is noted. Losing the note costs one reading of the file. */
export const countPathOf = (path: string): string => `${path}.count`;

export function countJobLines(file: Deno.FsFile, notePath: string): { waiting: number; oldest?: string } {
  const { ino, birthtime, size } = file.statSync();
  // A new file often gets the number of the last one deleted, so its first job is part of its name.
  const [first] = linesFrom(file, 0);
  const identity = `${ino} ${birthtime?.getTime()} ${first?.toString("latin1", 1, 80)}`;
  const noted = readNote(notePath);
  const fits = noted?.file === identity && noted.end <= size;
  const count = fits ? { ...noted } : { file: identity, start: 0, end: 0, lines: 0 };

  let oldest: string | undefined;
  for (const line of linesFrom(file, count.start)) {
    if (isJob(line)) {
      oldest = idOf(line);
      break;
    }
    if (count.start < count.end && !isBlank(line)) count.lines--;
    count.start += line.length;
  }
  count.end = Math.max(count.end, count.start);
  for (const line of linesFrom(file, count.end)) {
    if (isJob(line)) count.lines++;
    count.end += line.length;
  }
  if (!fits || count.start !== noted.start || count.end !== noted.end) writeNote(notePath, count);
  return { waiting: count.lines, oldest };
}

function linesFrom(file: Deno.FsFile, offset: number): ReturnType<typeof linesIn> {
  file.seekSync(offset, Deno.SeekMode.Start);
  return linesIn(file);
}

function readNote(path: string): Count | undefined {
  try {
    return objectIn(Deno.readTextFileSync(path)) as Count | undefined;
  } catch {
    return undefined;
  }
}

function writeNote(path: string, count: Count): void {
  try {
    Deno.writeTextFileSync(path, JSON.stringify(count));
  } catch {
    // A full or read-only disk makes counting slower, and no less right.
  }
}
