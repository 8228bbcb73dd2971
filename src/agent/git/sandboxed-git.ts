// Git in a checkout that the agent has had. It runs only in the sandbox, and what it prints is the agent's word.
import { withoutSecrets } from "../../jobs/worker/secrets.ts";
import { reasonIn, unusable } from "./failure.ts";
import type { Output } from "./git.ts";

/** `env` is added to the variables that the sandbox sets. */
export type InSandbox = (
  command: string[],
  options: { cwd: string; env?: Record<string, string> },
) => Promise<Output>;

export class SandboxedGit {
  constructor(
    private readonly inSandbox: InSandbox,
    private readonly place: { cwd: string; env: Record<string, string> },
    private readonly secrets: string[],
  ) {}

  async run(...args: string[]): Promise<string> {
    return this.#outputOf(await this.inSandbox(["git", ...args], this.place));
  }

  /** `undefined` where git answers no, or has nothing to say. */
  async ask(...args: string[]): Promise<string | undefined> {
    const output = await this.inSandbox(["git", ...args], this.place);
    return output.code === 0 && this.#outputOf(output) || undefined;
  }

  async succeeds(...args: string[]): Promise<boolean> {
    return (await this.inSandbox(["git", ...args], this.place)).code === 0;
  }

  /** The script gets `args` as "$1" and so on. */
  async shell(script: string, ...args: string[]): Promise<string> {
    return this.#outputOf(await this.inSandbox(["sh", "-c", script, "sh", ...args], this.place));
  }

  #outputOf({ code, stdout, stderr }: Output): string {
    if (code === 0) return stdout.replace(/\n$/, "");
    const reason = reasonIn(withoutSecrets(stderr, this.secrets)) || `exit code ${code}`;
    throw unusable(`git cannot read the agent's work: ${reason}`);
  }
}
