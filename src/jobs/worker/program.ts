// One run of a program.
import { type Clock, SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { CleanupProcess } from "./cleanup-process.ts";
import { killMarked, RUN_VARIABLE, signalGroup, spawnLeader } from "./processes.ts";
import type { AttemptFailure } from "./runner.ts";

/** Between asking a program to end and killing it. */
const GRACE = 5 * SECOND;
/** How long the output may stay open after the program, before whatever holds it is looked for. */
const LINGER_MS = 100;

export interface Launch {
  command: string[];
  env: Record<string, string>;
  cwd?: string;
  input: string;
  /** Takes what it prints. Called once for each of its two streams. */
  read(chunks: AsyncIterable<Uint8Array>, from: "stdout" | "stderr"): Promise<void>;
  timeout: number;
  /** Its reason is the `AttemptFailure` to report. */
  stop: AbortSignal;
}

export interface Exit {
  /** Absent if it exited with 0. */
  failure?: AttemptFailure;
  /** Absent unless it ended by itself. */
  code?: number;
}

/** Resolves once the program and its children, which all carry `mark`, have ended. */
export async function runProgram(
  launch: Launch,
  mark: string,
  cleanup: CleanupProcess,
  clock: Clock,
): Promise<Exit> {
  let child: Deno.ChildProcess;
  try {
    child = spawnLeader(launch.command, { ...launch.env, [RUN_VARIABLE]: mark }, launch.cwd);
  } catch (error) {
    return { failure: { reason: "not-started", detail: messageOf(error) } };
  }
  using _ = cleanup.watch(child.pid);
  const ended = new AbortController();
  feed(child.stdin, launch.input);
  const copied = Promise.allSettled(
    (["stdout", "stderr"] as const).map((from) => launch.read(chunksOf(child[from], ended.signal), from)),
  );
  const within = (ms: number, work: Promise<unknown>): Promise<boolean> =>
    Promise.race([work.then(() => true), clock.sleep(ms, ended.signal).then(() => false)]);

  try {
    const interrupted = await Promise.race([
      child.status.then(() => undefined),
      interruption(launch, clock, ended.signal),
    ]);
    if (interrupted) {
      // A job that is no longer this worker's may be running elsewhere already.
      const signal = interrupted.reason === "worker-lost" ? "SIGKILL" : "SIGTERM";
      // In its first moment it has no group yet.
      if (!signalGroup(child.pid, signal)) await killMarked(mark);
      await within(GRACE, Promise.all([child.status, copied]));
    }
    // What is left in the background would overlap the item's next job.
    if (interrupted || Deno.build.os !== "windows") signalGroup(child.pid, "SIGKILL");
    const { success, code, signal } = await child.status;
    if (interrupted || !success || !await within(LINGER_MS, copied)) {
      await killMarked(mark);
      await within(LINGER_MS, copied);
    }
    if (interrupted) return { failure: interrupted };
    if (success) return { code };
    return {
      code,
      failure: { reason: "exit-code", detail: signal ? `killed by ${signal}` : `exit code ${code}` },
    };
  } finally {
    ended.abort("ended");
    await copied;
  }
}

/** Ends when `stop` aborts too, since a process that was left behind may keep the stream open. */
async function* chunksOf(stream: ReadableStream<Uint8Array>, stop: AbortSignal): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  stop.addEventListener("abort", () => reader.cancel().catch(() => {}));
  for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
}

/** A program need not read its input. */
function feed(stdin: WritableStream<Uint8Array>, input: string): void {
  const writer = stdin.getWriter();
  writer.write(new TextEncoder().encode(input)).then(() => writer.close()).catch(() => {});
}

/** Counts the timeout in short sleeps, so that the hours for which a laptop slept count as one of them. */
async function interruption(
  { timeout, stop }: Launch,
  clock: Clock,
  ended: AbortSignal,
): Promise<AttemptFailure> {
  const either = AbortSignal.any([stop, ended]);
  for (let left = timeout; left > 0 && !either.aborted; left -= SECOND) {
    await clock.sleep(Math.min(left, SECOND), either);
  }
  return stop.aborted
    ? stop.reason
    : { reason: "timeout", detail: `still running after ${timeout / SECOND} s` };
}
