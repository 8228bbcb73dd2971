import { PERMISSION_FLAGS, ROOT } from "../../scripts/release/project.ts";
import { signed } from "./github/mod.ts";
import { freePort } from "./ports.ts";
import { SECRET, Site } from "./site.ts";
import { until } from "./wait.ts";

export { ROOT };

/** The command that runs postern from source, by default with the permissions it ships with. */
export const fromSource = (permissions = PERMISSION_FLAGS) => [
  Deno.execPath(),
  "run",
  "--quiet",
  `--config=${ROOT}/deno.json`,
  ...permissions,
  `${ROOT}/src/main.ts`,
];

/** A postern process, and what it has printed so far. */
export class Process {
  stdout = "";
  stderr = "";

  constructor(child) {
    this.child = child;
    const collect = async (name) => {
      for await (const text of child[name].pipeThrough(new TextDecoderStream())) this[name] += text;
    };
    /** Resolves to the exit code, once the output has ended. A killed worker's does when its cleanup process is done. */
    this.exited = Promise.all([child.status, collect("stdout"), collect("stderr")]).then(([{ code }]) =>
      this.code = code
    );
  }

  get output() {
    return this.stdout + this.stderr;
  }

  /** The JSON lines on standard output. */
  get lines() {
    return this.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  }

  /** Waits for the `count`th log line named `event`. */
  logged(event, count = 1) {
    return until(() => {
      const line = this.lines.filter((line) => line.event === event)[count - 1];
      if (!line && this.code !== undefined) {
        throw new Error(`exit ${this.code} before ${event}:\n${this.output}`);
      }
      return line;
    }, () => `${event} in:\n${this.output}`);
  }

  stop(signal = "SIGTERM") {
    try {
      this.child.kill(signal);
    } catch { /* It has ended already. */ }
    return this.exited;
  }
}

/** postern as users run it: real processes and real time, against a simulated GitHub on loopback. */
export class Stage extends Site {
  port = freePort();
  command = fromSource();
  #processes = [];

  static async start(options = {}) {
    const stage = new Stage();
    const env = { RECEIVER_BIND: "127.0.0.1", RECEIVER_PORT: String(stage.port), ...options.env };
    await stage.prepare({ ...options, env, listen: true });
    return stage;
  }

  /** Only the stage's settings reach it, so no real credential or address can. */
  spawn(args, { env = {}, stdin = "null" } = {}) {
    const kept = ["PATH", "HOME", "DENO_DIR", "XDG_CACHE_HOME"].map((name) => [name, Deno.env.get(name)]);
    const all = Object.entries({ ...Object.fromEntries(kept), ...this.env, ...env });
    const [program, ...rest] = this.command;
    const child = new Deno.Command(program, {
      args: [...rest, ...args],
      cwd: this.dir,
      env: Object.fromEntries(all.filter(([, value]) => value !== undefined)),
      clearEnv: true,
      stdin,
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    this.#processes.push(new Process(child));
    return this.#processes.at(-1);
  }

  /** Runs a command to its end. */
  async run(args, options) {
    const process = this.spawn(args, options);
    await process.exited;
    return process;
  }

  /** Starts a command, and waits until it knows who it is. */
  async serve(args = ["serve"], options) {
    const process = this.spawn(args, options);
    await process.logged("self_identity");
    return process;
  }

  /** The first cycle, and a wait into the next second, from which events count. */
  async arm() {
    const process = await this.run(["poll", "--once"]);
    if (process.code) throw new Error(process.output);
    await nextSecond();
    return process;
  }

  async deliver(delivery, port = this.port) {
    const response = await fetch(
      `http://127.0.0.1:${port}/api/webhook/github`,
      signed(delivery, { secret: SECRET }),
    );
    await response.arrayBuffer();
    return response.status;
  }

  /** Waits until the queue holds `count` jobs. */
  awaitJobs(count) {
    return until(async () => {
      const jobs = await this.jobs();
      return jobs.length >= count && jobs;
    }, () => `${count} jobs:\n${this.#processes.map((process) => process.output).join("")}`);
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.#processes.map((process) => process.stop("SIGKILL")));
    await super[Symbol.asyncDispose]();
  }
}

export function nextSecond() {
  const second = Math.floor(Date.now() / 1000);
  return until(() => Date.now() >= (second + 1) * 1000);
}
