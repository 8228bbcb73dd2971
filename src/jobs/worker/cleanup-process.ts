// A worker that is killed cannot end its programs. So each has a second process, which cleans up after it.
import { fileURLToPath } from "node:url";
import { systemClock } from "../../system/clock.ts";
import { killMarked, markOfWorker, signalGroup } from "./processes.ts";

/** As `postern-work`'s first argument, followed by a worker's id, this makes it that worker's cleanup process. */
export const CLEANUP_ARGUMENT = "--clean-up-after";

/** A busy worker writes for every job, and waking for each would slow it. */
const READ_EVERY_MS = 20;
const encoder = new TextEncoder();

/** The worker's side. It names each process group through a pipe, which closes when the worker dies. */
export class CleanupProcess {
  #worker: string;
  #groups = new Set<number>();
  #told = "";
  #child?: Deno.ChildProcess;
  #pipe?: WritableStreamDefaultWriter<Uint8Array>;

  constructor(worker: string) {
    this.#worker = worker;
  }

  /** Call it often: it starts the process unless that is running, and tells it which groups have ended. */
  keepRunning(): void {
    if (this.#child) return this.#tell();
    const { execPath, mainModule, build } = Deno;
    const self = build.standalone
      ? []
      : ["run", "--quiet", "--allow-all", ...configFor(mainModule), mainModule];
    const args = [...self, CLEANUP_ARGUMENT, this.#worker];
    // Detached, so that a signal to the worker's group or terminal spares it. It shares the worker's standard error,
    // so its failures are seen, and whoever reads that to its end has waited for it too.
    this.#child = new Deno.Command(execPath(), {
      args,
      stdin: "piped",
      stdout: "null",
      stderr: "inherit",
      detached: true,
    })
      .spawn();
    this.#child.status.then(() => this.#child = undefined);
    this.#pipe = this.#child.stdin.getWriter();
    this.#told = "";
    this.#tell();
  }

  watch(leader: number): Disposable {
    this.#groups.add(leader);
    this.#tell();
    return { [Symbol.dispose]: () => void this.#groups.delete(leader) };
  }

  /** For a worker that has left nothing behind. */
  async dismiss(): Promise<void> {
    const child = this.#child;
    child?.kill("SIGKILL");
    await child?.status;
  }

  #tell(): void {
    const line = `${[...this.#groups].join(" ")}\n`;
    if (line !== this.#told) this.#pipe?.write(encoder.encode(line)).catch(() => {});
    this.#told = line;
  }
}

/** From source it needs the project's imports. A bundle must not pick up those of the working directory. */
const configFor = (mainModule: string): string[] =>
  mainModule.endsWith(".ts")
    ? ["--config", fileURLToPath(new URL("../deno.json", mainModule))]
    : ["--no-config"];

/** The cleanup process's side. Resolves when `worker` has died and its programs have too. */
export async function cleanUpAfter(worker: string): Promise<void> {
  let lines = [""];
  for await (const text of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
    // The last whole line counts, and what follows it is the start of another.
    lines = (lines.join("\n") + text).split("\n").slice(-2);
    await systemClock.sleep(READ_EVERY_MS);
  }
  const [groups] = lines;
  for (const leader of groups.split(" ").map(Number)) {
    if (leader > 1) signalGroup(leader, "SIGKILL");
  }
  await killMarked(markOfWorker(worker));
}
