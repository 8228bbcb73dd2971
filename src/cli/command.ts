import { parseArgs } from "node:util";
import type { Values } from "../config/settings.ts";
import { UsageError } from "../system/errors.ts";

export interface Flag {
  help: string;
  /** The name of its value in the help; a flag without one is a switch. */
  value?: string;
  /** It may be repeated. */
  many?: boolean;
  /** The setting that it overrides. */
  setting?: string;
}

export interface Syntax {
  /** For a program other than postern, which then has no commands. */
  program?: string;
  /** One or two words. */
  name: string;
  /** As the help shows them, such as `[PAYLOAD]`. A command takes at most that many. */
  operands?: string;
  summary: string;
  flags: Record<string, Flag>;
}

export interface Command extends Syntax {
  /** Loads the command only when it is the one being run. It resolves to the exit code, if that is not 0. */
  load(): Promise<(args: Args) => number | void | Promise<number | void>>;
}

/** A parsed command line. */
export class Args {
  readonly operands: string[];
  /** The settings that its flags override. */
  readonly settings: Values = {};
  #values = new Map<string, string[]>();

  constructor(command: Syntax, argv: string[]) {
    const flags = Object.entries(command.flags);
    const options = Object.fromEntries(
      flags.map(([name, { value }]) => [name, { type: value ? "string" : "boolean" } as const]),
    );
    const { tokens, positionals } = parseArgs({ args: argv, options, strict: false, tokens: true });
    const refuse = (problem: string): UsageError =>
      new UsageError(`${problem}; see ${command.program ?? `postern ${command.name}`} --help`);

    for (const token of tokens) {
      if (token.kind !== "option") continue;
      const { name, rawName, value, inlineValue } = token;
      const flag = Object.hasOwn(command.flags, name) ? command.flags[name] : undefined;
      if (!flag) throw refuse(`unknown option ${rawName}`);
      if (!flag.value && value !== undefined) throw refuse(`${rawName} takes no value`);
      if (flag.value && (!value?.trim() || (!inlineValue && value.startsWith("--")))) {
        throw refuse(`${rawName} needs a value, ${flag.value}`);
      }
      if (flag.value && !flag.many && this.has(name)) throw refuse(`${rawName} may be given once`);
      this.#values.getOrInsert(name, []).push(value ?? "");
      if (flag.setting) this.settings[flag.setting] = value;
    }
    const most = command.operands?.split(" ").length ?? 0;
    if (positionals.length > most) throw refuse(`unexpected ${JSON.stringify(positionals[most])}`);
    this.operands = positionals;
  }

  has(flag: string): boolean {
    return this.#values.has(flag);
  }

  one(flag: string): string | undefined {
    return this.#values.get(flag)?.[0];
  }

  all(flag: string): string[] | undefined {
    return this.#values.get(flag);
  }
}
