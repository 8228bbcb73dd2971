// The result that any program may leave in `$POSTERN_RESULT`.
import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync, rmSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import * as v from "valibot";
import { messageOf } from "../../system/errors.ts";
import type { JobResult } from "../result.ts";
import type { OutputFile } from "./output.ts";

const LARGEST = 1024 * 1024;

const Result = v.object({
  answer: v.nullish(v.string("answer must be a string")),
  url: v.nullish(v.string("url must be a string")),
  costUsd: v.nullish(
    v.pipe(v.number("costUsd must be a number"), v.minValue(0, "costUsd must be 0 or more")),
  ),
}, "expected a JSON object with answer, url or costUsd");

/** Reads and deletes the file. One that cannot be used is explained in `output`, and does not fail work that is done. */
export function takeResult(path: string, output: OutputFile): JobResult | undefined {
  if (!existsSync(path)) return undefined;
  try {
    const text = readPlainFile(path);
    if (!text.trim()) return undefined;
    const { answer, url, costUsd } = v.parse(Result, JSON.parse(text));
    return { answer: answer || undefined, url: url || undefined, costUsd: costUsd ?? undefined };
  } catch (error) {
    output.note(
      `$POSTERN_RESULT is left out: ${error instanceof SyntaxError ? "it is not JSON" : messageOf(error)}`,
    );
  } finally {
    rmSync(path, { force: true, recursive: true });
  }
}

/** An agent could make it a link to a file that only the worker may read, or a pipe that never ends. */
function readPlainFile(path: string): string {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const info = fstatSync(file);
    if (!info.isFile() || info.size > LARGEST) throw new Error("expected a plain file of at most 1 MiB");
    return legacyHookDecode(readFileSync(file));
  } finally {
    closeSync(file);
  }
}
