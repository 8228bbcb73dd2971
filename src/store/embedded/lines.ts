import { Buffer } from "node:buffer";
import { ifPresent } from "../../system/files.ts";
import { jsonLine } from "../../system/json.ts";
import { writeAll } from "../../system/stdio.ts";
import { digest } from "../../system/text.ts";
import type { Message } from "../queue.ts";

const NEWLINE = 0x0a;
const CHUNK = 256 * 1024;

const ID_START = '{"id":"';

/** Written over the first byte of a line that has been handed over, which works on a full disk too. */
export const TAKEN = Buffer.from("#");
export const isBlank = (line: Buffer): boolean => line.length <= "\r\n".length;
export const isJob = (line: Buffer): boolean => line[0] !== TAKEN[0] && !isBlank(line);

export const lineOf = ({ id, data }: Message): string => `${jsonLine({ id, ...data })}\n`;

/** A message as the queue file holds it. */
export interface JobLine {
  id: string;
  text: string;
}

export const jobLine = (message: Message): JobLine => ({ id: message.id, text: lineOf(message) });

export function objectIn(line: Buffer | string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(line.toString());
    return value instanceof Object ? value : undefined;
  } catch {
    return undefined;
  }
}

/** postern starts every line with its id, so only a line that somebody else wrote needs parsing. */
export function idOf(line: Buffer): string {
  if (line.toString("latin1", 0, ID_START.length) === ID_START) {
    return line.toString("utf8", ID_START.length, line.indexOf('"', ID_START.length));
  }
  return String(objectIn(line)?.id ?? `line-${digest(line.toString())}`);
}

/** The rest of `file` as JSON lines, each with its newline. A last line that was cut short is left out. */
export function* linesIn(file: Deno.FsFile): Generator<Buffer> {
  let rest = Buffer.alloc(0);
  for (;;) {
    const chunk = Buffer.allocUnsafe(rest.length + Math.max(CHUNK, rest.length));
    const size = file.readSync(chunk.subarray(rest.copy(chunk)));
    if (size === null) break;
    rest = chunk.subarray(0, rest.length + size);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      yield rest.subarray(0, end + 1);
      rest = rest.subarray(end + 1);
    }
  }
  // Some editors save a file without its last newline.
  if (rest.length && objectIn(rest)) yield Buffer.concat([rest, Buffer.of(NEWLINE)]);
}

/** The lines of each file that exists, in turn. */
export function* linesAt(...paths: string[]): Generator<Buffer> {
  for (const path of paths) {
    using file = ifPresent(() => Deno.openSync(path));
    if (file) yield* linesIn(file);
  }
}

/** Writes `lines` durably, many in one call. */
export function writeLines(file: Deno.FsFile, lines: Iterable<Uint8Array>): void {
  const pending: Uint8Array[] = [];
  let size = 0;
  for (const line of lines) {
    pending.push(line);
    size += line.length;
    if (size < CHUNK) continue;
    writeAll(file, Buffer.concat(pending.splice(0)));
    size = 0;
  }
  writeAll(file, Buffer.concat(pending));
  file.syncDataSync();
}

/** Opens or creates a file at its end, less any last line that a crash or a full disk cut short. */
export function openAtEnd(path: string): Deno.FsFile {
  const file = Deno.openSync(path, { create: true, read: true, write: true });
  try {
    if (!file.seekSync(0, Deno.SeekMode.End)) return file;
    const last = new Uint8Array(1);
    file.seekSync(-1, Deno.SeekMode.End);
    file.readSync(last);
    if (last[0] === NEWLINE) return file;
    file.seekSync(0, Deno.SeekMode.Start);
    const whole = linesIn(file).reduce((length, line) => length + line.length, 0);
    if (whole > file.seekSync(0, Deno.SeekMode.End)) writeAll(file, "\n");
    else file.truncateSync(whole);
    file.seekSync(0, Deno.SeekMode.End);
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}
