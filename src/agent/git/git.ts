// Runs git outside the sandbox. It reads no settings of the user's or the system's.
import { resolve } from "node:path";
import { signalGroup } from "../../jobs/worker/processes.ts";
import { withoutSecrets } from "../../jobs/worker/secrets.ts";
import { MINUTE } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { reasonIn } from "./failure.ts";

/** The first with GIT_CONFIG_GLOBAL and parallel checkouts. */
const OLDEST_VERSION = "2.32";
const MOST_OUTPUT_BYTES = 128 * 2 ** 20;
const MOST_ERROR_CHARACTERS = 2 ** 20;
const LONGEST_RUN = 60 * MINUTE;

const INHERITED = /^(PATH|TMPDIR|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)|(https?|all|no)_proxy)$/i;
const ISOLATED = {
  HOME: "/dev/null",
  LC_ALL: "C",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ALLOW_PROTOCOL: "http:https",
};

export type Config = Record<string, string>;

const CONFIG: Config = {
  "core.hooksPath": "/dev/null",
  "maintenance.auto": "false",
  // After a redirect, git would send the credential to the new address.
  "http.followRedirects": "false",
  "http.lowSpeedLimit": "1",
  "http.lowSpeedTime": "120",
};

export interface Output {
  code: number;
  stdout: string;
  stderr: string;
}

export interface GitOptions {
  stop?: AbortSignal;
  config?: Config;
  env?: Record<string, string>;
  /** Removed from git's error output. */
  secrets?: string[];
}

type Input = string | ReadableStream<Uint8Array>;

/** Settings as variables, because anyone on the machine can read a command line. */
export function configVariables(config: Config): Record<string, string> {
  const variables = Object.entries(config).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(Object.keys(config).length) };
}

export const linesOf = (output: string, separator: string = "\n"): string[] =>
  output.split(separator).filter(Boolean);

export const asInput = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");

/** Git in one repository, which the agent has never been able to write. */
export class Git {
  constructor(readonly folder: string, private readonly options: GitOptions = {}) {}

  with({ stop = this.options.stop, config, env, secrets = [] }: GitOptions): Git {
    return new Git(this.folder, {
      stop,
      config: { ...this.options.config, ...config },
      env: { ...this.options.env, ...env },
      secrets: [...this.options.secrets ?? [], ...secrets],
    });
  }

  /** Gives the output without its last line break, and throws if git fails. */
  async run(args: string[], input?: Input): Promise<string> {
    const output = await this.attempt(args, input);
    if (output.code !== 0) throw errorOf(args, output);
    return output.stdout.replace(/\n$/, "");
  }

  async succeeds(args: string[]): Promise<boolean> {
    return (await this.attempt(args)).code === 0;
  }

  async attempt(args: string[], input?: Input): Promise<Output> {
    const decoder = new TextDecoder();
    let stdout = "";
    const ending = await this.#spawn(args, input, (chunk) => {
      stdout += decoder.decode(chunk, { stream: true });
      if (stdout.length > MOST_OUTPUT_BYTES) throw new Error(`git ${args[0]} printed too much`);
    });
    return { ...ending, stdout };
  }

  /** As `run`, for output that may be large or binary. */
  async stream(args: string[], input: Input, take: (chunk: Uint8Array) => unknown): Promise<void> {
    const ending = await this.#spawn(args, input, take);
    if (ending.code !== 0) throw errorOf(args, ending);
  }

  async #spawn(
    args: string[],
    input: Input = "",
    take: (chunk: Uint8Array) => unknown,
  ): Promise<Omit<Output, "stdout">> {
    const { stop, secrets = [] } = this.options;
    stop?.throwIfAborted();
    const child = new Deno.Command("git", {
      args,
      cwd: this.options.env?.GIT_WORK_TREE ?? this.folder,
      clearEnv: true,
      env: this.#environment(),
      // In a process group of its own, so that its helpers can be ended with it.
      detached: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    const end = (): boolean => signalGroup(child.pid, "SIGTERM");
    const timer = setTimeout(end, LONGEST_RUN);
    stop?.addEventListener("abort", end);
    // Git's exit code tells why it stopped reading.
    const writing = (typeof input === "string" ? new Blob([input]).stream() : input)
      .pipeTo(child.stdin).catch(() => {});
    const errors = beginningOf(child.stderr);
    try {
      for await (const chunk of child.stdout) await take(chunk);
      const { code } = await child.status;
      stop?.throwIfAborted();
      return { code, stderr: withoutSecrets(await errors, secrets) };
    } catch (error) {
      end();
      throw error;
    } finally {
      await Promise.all([writing, errors, child.status]);
      clearTimeout(timer);
      stop?.removeEventListener("abort", end);
    }
  }

  #environment(): Record<string, string> {
    const own = Deno.env.toObject();
    return {
      ...own.DENO_CERT && { GIT_SSL_CAINFO: resolve(own.DENO_CERT) },
      ...Object.fromEntries(Object.entries(own).filter(([name]) => INHERITED.test(name))),
      ...ISOLATED,
      ...configVariables({ ...CONFIG, ...this.options.config }),
      GIT_DIR: this.folder,
      ...this.options.env,
    };
  }
}

const errorOf = (args: string[], { code, stderr }: Omit<Output, "stdout">): Error =>
  new Error(`git ${args[0]} failed: ${reasonIn(stderr) || `exit code ${code}`}`);

async function beginningOf(stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<string> {
  let text = "";
  for await (const piece of stream.pipeThrough(new TextDecoderStream())) {
    if (text.length < MOST_ERROR_CHARACTERS) text += piece;
  }
  return text;
}

export async function checkGit(): Promise<void> {
  const fix = `install git ${OLDEST_VERSION} or later`;
  const said = await new Git("/").run(["version"]).catch(() => "");
  const version = said.match(/\d+\.\d+/)?.[0];
  if (!version) throw new UsageError({ problem: "git is not installed, or not on PATH", fix });
  if (version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0) {
    throw new UsageError({ problem: `git ${version} is too old`, fix });
  }
}
