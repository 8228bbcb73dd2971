import { dirname, join } from "node:path";
import { parseEnvText, Settings, type Values } from "../config/settings.ts";
import { type Finding, ok, warn } from "../forges/doctor/finding.ts";
import type { SettingsFile } from "../forges/setup.ts";
import { UsageError } from "../system/errors.ts";
import { requireAccess } from "../system/files.ts";
import { unignored } from "./checkout.ts";
import { newlineOf, PRIVATE, readToEdit, saveFile } from "./save.ts";

const HEADING = "# Added by postern";

const SURROUNDINGS = ["VALKEY_URL", "VALKEY_PASSWORD", "PI_TRIGGERS_FILE"];

/** `.env`, and what is to be added to it. A line that gives a value is the user's, and stays. */
export class EnvFile implements SettingsFile {
  readonly path: string;
  /** What has been added or changed since the last `save`. */
  readonly added = new Map<string, string>();
  /** What the file said before. */
  readonly before: Settings;
  #text: string;
  #environment: Values;
  /** What the next `save` looks at: settings that the environment must not override, and files that git must ignore. */
  #toCheck = { names: new Set<string>(), secrets: [".env", ".postern"] };

  constructor(path: string, environment: Values) {
    requireAccess("write", path, "run it in a folder that it may write to");
    this.path = path;
    this.#text = readToEdit(path) ?? "";
    this.before = this.own();
    this.#environment = environment;
  }

  /** A blank variable hides nothing here. */
  settings(): Settings {
    const given = Object.entries(this.#environment).filter(([, value]) => value?.trim());
    return Settings.from(parseEnvText(this.#text), Object.fromEntries(given));
  }

  /** What the file alone says. */
  own(): Settings {
    return new Settings(parseEnvText(this.#text));
  }

  get(name: string): string | undefined {
    return this.own().secret(name);
  }

  /** What the environment alone says. */
  exported(name: string): string | undefined {
    return new Settings(this.#environment).text(name);
  }

  add(name: string, value: string): void {
    if (this.get(name) === undefined) this.replace(name, value);
  }

  addAll(values: Values): void {
    for (const [name, value] of Object.entries(values)) if (value?.trim()) this.add(name, value);
  }

  /** Only for a setting that postern keeps up itself, or a token that is dead. */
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

  /**
   * Keeps what only the environment says of the store, the rules and `forgeSettings`, so that the next command
   * needs none of it. A token must not be saved without the address that it belongs to.
   */
  rememberSurroundings(forgeSettings: string[]): void {
    for (const name of [...forgeSettings, ...SURROUNDINGS]) {
      this.addAll({ [name]: this.#environment[name] });
      this.#toCheck.names.add(name);
    }
  }

  /** Throws unless the folder can be written. */
  requireWritable(): void {
    saveFile(this.path, readToEdit(this.path) ?? "", PRIVATE);
  }

  /** Only its owner may read the file. */
  save(): Finding[] {
    // The user may have edited it while postern waited for an answer.
    this.#text = readToEdit(this.path) ?? "";
    for (const [name, value] of this.added) this.replace(name, value);
    if (this.#text) saveFile(this.path, this.#text, PRIVATE);
    const added = [...this.added.keys()];
    const { names, secrets } = this.#toCheck;
    this.added.clear();
    this.#toCheck = { names: new Set(), secrets: [] };
    return [
      ...added.length ? [ok(this.path, `saved ${added.join(", ")}`)] : [],
      ...[...new Set([...added, ...names])].filter((name) => this.#isOverridden(name)).map((name) =>
        warn(this.path, `the environment has another ${name}, which comes first`, `Run unset ${name}`)
      ),
      ...unignored(this, secrets),
    ];
  }

  saveSecret(name: string, text: string): string {
    const path = join(dirname(this.path), name);
    saveFile(path, text, PRIVATE);
    this.#toCheck.secrets.push(name);
    return path;
  }

  #isOverridden(name: string): boolean {
    const saved = this.get(name);
    return saved !== undefined && name in this.#environment &&
      new Settings(this.#environment).secret(name) !== saved;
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
