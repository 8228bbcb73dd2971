// What programs print, kept in files of bounded size.
import { Buffer } from "node:buffer";
import { join, resolve } from "node:path";
import { KEPT_DAYS } from "../../store/queue.ts";
import { DAY } from "../../system/clock.ts";
import { exists, ifPresent } from "../../system/files.ts";
import { writeAll } from "../../system/stdio.ts";
import { OutputTail } from "./output-tail.ts";

const FOLDER = ".postern/output";
const KIB = 1024;
const LARGEST_FILE = 1024 * KIB;
const HEAD = 256 * KIB;
const TAIL = 256 * KIB;
const LARGEST_FOLDER = 1024 * LARGEST_FILE;

/** An id that another program gave its job may hold anything. */
export const fileNameOf = (id: string): string => id.replace(/[^\w.-]|^\./g, "_").slice(0, 200);

export const outputPath = (id: string, attempt: number): string =>
  resolve(FOLDER, `${fileNameOf(id)}.${attempt}.log`);

/** One attempt's output, written as it comes. When it grows too large, its middle is left out. */
export class OutputFile {
  /** The file has the output as it is. This has its end, without secrets. */
  readonly tail: OutputTail = new OutputTail();
  #own = this.tail.printer();
  #path: string;
  #file?: Deno.FsFile;
  #size = 0;
  #printed = 0;

  constructor(path: string) {
    this.#path = path;
  }

  /** A program that prints nothing gets no file. */
  get exists(): boolean {
    return this.#file !== undefined;
  }

  async copy(chunks: AsyncIterable<Uint8Array>): Promise<void> {
    const [decoder, printer] = [new TextDecoder(), this.tail.printer()];
    for await (const chunk of chunks) {
      this.#tryToWrite(chunk);
      printer.write(decoder.decode(chunk, { stream: true }));
    }
    printer.end();
  }

  /** Takes whole lines. */
  write(lines: string): void {
    this.#tryToWrite(Buffer.from(lines));
    this.#own.write(lines);
  }

  /** A line from the worker itself. */
  note(text: string): void {
    this.write(`[postern-work] ${text}\n`);
  }

  [Symbol.dispose](): void {
    this.#file?.close();
  }

  #tryToWrite(bytes: Uint8Array): void {
    try {
      this.#write(bytes);
    } catch {
      // A full disk costs the file, and not the job.
    }
  }

  #write(bytes: Uint8Array): void {
    if (!this.#file) Deno.mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
    this.#file ??= Deno.openSync(this.#path, {
      create: true,
      truncate: true,
      read: true,
      write: true,
      mode: 0o600,
    });
    writeAll(this.#file, bytes);
    this.#printed += bytes.length;
    this.#size += bytes.length;
    if (this.#size > LARGEST_FILE) this.#cutMiddle(this.#file);
  }

  #cutMiddle(file: Deno.FsFile): void {
    const tail = Buffer.alloc(TAIL);
    file.seekSync(-TAIL, Deno.SeekMode.End);
    file.readSync(tail);
    file.truncateSync(HEAD);
    file.seekSync(HEAD, Deno.SeekMode.Start);
    writeAll(file, `\n[postern-work left out ${this.#printed - HEAD - TAIL} bytes]\n`);
    writeAll(file, tail);
    this.#size = file.seekSync(0, Deno.SeekMode.Current);
  }
}

/** Deletes output that has outlived its job, and the oldest of what overfills the folder. */
export async function pruneOutput(now: number): Promise<void> {
  if (!exists(FOLDER)) return;
  const files: { path: string; size: number; written: number }[] = [];
  for await (const { name } of Deno.readDir(FOLDER)) {
    const path = join(FOLDER, name);
    const info = await Deno.stat(path).catch(() => undefined);
    if (info?.isFile) files.push({ path, size: info.size, written: info.mtime?.getTime() ?? now });
  }
  let total = 0;
  for (const { path, size, written } of files.sort((a, b) => b.written - a.written)) {
    total += size;
    if (total > LARGEST_FOLDER || written < now - KEPT_DAYS * DAY) ifPresent(() => Deno.removeSync(path));
  }
}
