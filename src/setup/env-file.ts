import { parseEnvText, Settings, type Values } from "../config/settings.ts";
import type { Result } from "../doctor/findings.ts";
import { warn } from "../forges/doctor/finding.ts";
import { UsageError } from "../system/errors.ts";
import { requireAccess } from "../system/files.ts";
import { newlineOf, PRIVATE, readToEdit, saveFile } from "./save.ts";

const HEADING = "# Added by postern";

/** A token must not be saved without the address that it belongs to. */
export const SURROUNDINGS = [
  "GITHUB_API_URL",
  "GITHUB_GRAPHQL_URL",
  "VALKEY_URL",
  "VALKEY_PASSWORD",
  "PI_TRIGGERS_FILE",
];

/** `.env`, and what is to be added to it. A line that gives a value is the user's, and stays. */
export class EnvFile {
  readonly path: string;
  /** What has been added or changed since the last `save`. */
  readonly added = new Map<string, string>();
  #text: string;
  #environment: Values;

  constructor(path: string, environment: Values) {
    requireAccess("write", path, "run it in a folder that it may write to");
    this.path = path;
    this.#text = readToEdit(path) ?? "";
    this.#environment = environment;
  }

  /** The settings as postern will see them, except that a blank variable hides nothing. */
  settings(): Settings {
    const given = Object.entries(this.#environment).filter(([, value]) => value?.trim());
    return new Settings({ ...parseEnvText(this.#text), ...Object.fromEntries(given) });
  }

  /** The file's own value. */
  get(name: string): string | undefined {
    return new Settings(parseEnvText(this.#text)).secret(name);
  }

  /** Sets `name`, unless the file already does. */
  add(name: string, value: string): void {
    if (this.get(name) === undefined) this.replace(name, value);
  }

  /** Only for a setting that is postern's own note. */
  replace(name: string, value: string): void {
    if (this.get(name) === value) return;
    const before = parseEnvText(this.#text);
    // Each edit is read back, so no quote in the value or elsewhere in the file can change what it says.
    const edited = this.#edits(name, value).find((text) => {
      const after = parseEnvText(text);
      return after[name] === value &&
        Object.keys(before).every((key) => key.toUpperCase() === name || after[key] === before[key]);
    });
    if (!edited) throw new UsageError(`cannot add ${name} to ${this.path}: add that line yourself`);
    this.#text = edited;
    this.added.set(name, value);
  }

  /** Keeps those of `names` that only the environment has, so that the next command needs none. */
  remember(names: string[]): void {
    for (const name of names) {
      const value = this.#environment[name];
      if (value?.trim()) this.add(name, value);
    }
  }

  /** Writes the file, readable by its owner alone, and returns the names that are new in it. */
  save(): string[] {
    // The user may have edited it while postern waited for an answer.
    this.#text = readToEdit(this.path) ?? "";
    for (const [name, value] of this.added) this.replace(name, value);
    if (this.#text) saveFile(this.path, this.#text, PRIVATE);
    const names = [...this.added.keys()];
    this.added.clear();
    return names;
  }

  /** Those of `names` whose value in the file the environment overrides. */
  overridden(names: string[]): Result[] {
    return names.filter((name) =>
      this.get(name) && (this.#environment[name] ?? this.get(name)) !== this.get(name)
    ).map((
      name,
    ) => warn(this.path, `the environment has another ${name}, which comes first`, `Run unset ${name}`));
  }

  /** In the place of the setting's last line, or else at the end; quoted in each way in turn. */
  *#edits(name: string, value: string): Generator<string> {
    const text = this.#text;
    const eol = newlineOf(text);
    const pattern = new RegExp(
      `^([ \\t]*(?:export[ \\t]+)?${name}[ \\t]*=)[^#\\r\\n]*?(?=[ \\t]*(#|$))`,
      "gim",
    );
    const line = [...text.matchAll(pattern)].at(-1);
    const ended = !text || text.endsWith("\n") ? text : text + eol;
    const heading = text.includes(HEADING) ? "" : (text && eol) + HEADING + eol;
    // A shell may read the file too.
    const quotes = /^[\w@%+=:,./-]+$/.test(value) ? [""] : ["'", '"'];
    for (const written of quotes.map((quote) => quote + value + quote)) {
      if (line) yield text.slice(0, line.index) + line[1] + written + text.slice(line.index + line[0].length);
      yield `${ended}${heading}${name}=${written}${eol}`;
    }
  }
}
