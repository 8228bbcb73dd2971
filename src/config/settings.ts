import { parseEnv } from "node:util";
import { type Mistake, UsageError } from "../system/errors.ts";
import { mayAccess, readUserFile } from "../system/files.ts";

export type Values = Record<string, string | undefined>;

interface Sources {
  file: Values;
  environment: Values;
}

export const ENV_FILE = ".env";

export const parseEnvText = (text: string): Values =>
  Object.fromEntries(
    Object.entries(parseEnv(text.replace(/\r(?!\n)/g, "\n"))).flatMap(([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ]),
  );

/** `./.env`, where postern may read it. */
export function readEnvFile(): Values {
  const file = mayAccess("read", ENV_FILE) ? readUserFile(ENV_FILE) : undefined;
  return parseEnvText(file ?? "");
}

/** Flags, then the environment, then `./.env`. */
export function loadSettings(fromFlags: Values = {}): Settings {
  return Settings.from(readEnvFile(), Deno.env.toObject()).with(fromFlags);
}

/** Checks one value from elsewhere, such as a flag or a prompt, as `read` would a setting. Throws its fault. */
export function readValue<T>(
  name: string,
  text: string | undefined,
  read: (settings: Settings, name: string) => T,
): T {
  const settings = new Settings({ [name]: text });
  const value = read(settings, name);
  settings.check();
  return value;
}

/**
 * Typed access to settings; a blank value is an unset one. A bad value is noted rather than thrown, so that
 * `check` can name every fault at once, and so a command checks only what it reads.
 */
export class Settings {
  #values: Values;
  #sources: Sources;
  #mistakes = new Map<string, Mistake>();

  /** The environment comes before the file. */
  static from(file: Values, environment: Values): Settings {
    return new Settings({ ...file, ...environment }, { file, environment });
  }

  constructor(values: Values, sources: Sources = { file: {}, environment: {} }) {
    this.#values = values;
    this.#sources = sources;
  }

  /** These settings behind `overrides`, with no faults noted yet. */
  with(overrides: Values): Settings {
    return new Settings({ ...this.#values, ...overrides }, this.#sources);
  }

  /** A setting and where its value comes from, such as "GITHUB_PAT in .env". */
  locate(name: string): string {
    const value = this.#values[name];
    const [saved, exported] = [this.#sources.file[name], this.#sources.environment[name]];
    if (!value || (value !== saved && value !== exported)) return name;
    if (value !== exported) return `${name} in ${ENV_FILE}`;
    if (value === saved) return `${name} in both the environment and ${ENV_FILE}`;
    return `${name} in the environment${saved?.trim() ? `, which hides another in ${ENV_FILE}` : ""}`;
  }

  /** Without the quotes that `docker run --env-file` and others pass on. */
  text(name: string): string | undefined {
    return this.#values[name]?.trim().replace(/^(["'])([^]*)\1$/, "$2").trim() || undefined;
  }

  /** Spaces may be part of a secret. A line break at its end is not: `echo` and editors add one. */
  secret(name: string): string | undefined {
    return this.text(name) && this.#values[name]?.replace(/[\r\n]+$/, "");
  }

  /** A secret that travels in a header. */
  token(name: string): string | undefined {
    const token = this.text(name);
    if (token && !/^[!-~]+$/.test(token)) this.fault(`${name}: expected a token, without spaces or accents`);
    return token;
  }

  integer(name: string, otherwise: number, most: number = Number.MAX_SAFE_INTEGER): number {
    const text = this.text(name);
    if (text === undefined) return otherwise;
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    const range = most < Number.MAX_SAFE_INTEGER ? `from 1 to ${most}` : "of at least 1";
    this.expected(name, `a whole number ${range}`, text);
    return otherwise;
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    const text = this.text(name);
    const choice = choices.find((choice) => choice === text?.toLowerCase());
    if (text && !choice) this.expected(name, `one of ${choices.join(", ")}`, text);
    return choice;
  }

  /** Separated by commas or line breaks, without repeats in any letter case. */
  list(name: string): string[] | undefined {
    const items = this.text(name)?.split(/[,\r\n]/).map((item) => item.trim()).filter(Boolean);
    return items && [...Map.groupBy(items, (item) => item.toLowerCase()).values()].map(([first]) => first);
  }

  /** An HTTP base address, without a trailing slash. */
  url(name: string): string | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const url = URL.parse(text);
    if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) {
      return url.href.replace(/\/+$/, "");
    }
    this.fault(`${name}: expected an http:// or https:// address without a password or a query`);
  }

  expected(name: string, expectation: string, got: string): void {
    this.fault(`${name}: expected ${expectation}, got ${JSON.stringify(got)}`);
  }

  fault(problem: string, fix?: string): void {
    this.#mistakes.set(problem, { problem, fix });
  }

  get faultCount(): number {
    return this.#mistakes.size;
  }

  /** Runs `read`, and notes the faults that it throws. */
  noting<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      for (const { problem, fix } of error.mistakes) this.fault(problem, fix);
    }
  }

  /** Throws a `UsageError` with every fault so far. */
  check(): void {
    if (this.#mistakes.size) throw new UsageError(...this.#mistakes.values());
  }
}
