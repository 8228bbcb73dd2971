import { type ArrayNode, type ObjectNode, parse } from "@humanwhocodes/momoa";
import { parseRules } from "../config/rules.ts";
import type { Settings } from "../config/settings.ts";
import { FORGE_KINDS } from "../forges/registry.ts";
import type { Rule } from "../gate/rule.ts";
import { UsageError } from "../system/errors.ts";
import { requireAccess } from "../system/files.ts";
import { hasName } from "../system/text.ts";
import { newlineOf, readToEdit, saveFile } from "./save.ts";

const EMPTY = '{\n  "triggers": []\n}\n';

/** The rules, and those to be added. New ones go last, since jobs name a rule by its position. */
export class RulesFile {
  readonly source: string;
  rules: Rule[];
  /** The rules added so far. */
  readonly added: Rule[] = [];
  #text: string;
  #inline: boolean;

  constructor(settings: Settings) {
    const inline = settings.text("POSTERN_TRIGGERS");
    this.#inline = !!inline;
    this.source = inline ? "POSTERN_TRIGGERS" : settings.text("PI_TRIGGERS_FILE") ?? "triggers.json";
    const text = inline ?? readToEdit(this.source);
    this.#text = text?.trim() ? text : EMPTY;
    this.rules = this.#parse(this.#text);
  }

  get githubRules(): Rule[] {
    return this.rules.filter(({ dialect }) => dialect.name === "github");
  }

  /** Adds a rule for those of `labels` that have none. */
  addLabels(labels: string[], flow: string): void {
    const taken = this.githubRules.flatMap(({ on }) => on.type === "label" && !on.repos && on.any || []);
    const any = labels.filter((label) => !hasName(taken, label));
    if (any.length) this.#add({ type: "label", any }, flow);
  }

  addPhrase(phrase: string, flow: string): void {
    const existing = this.githubRules.find(({ on }) => on.type === "comment")?.on.phrase;
    if (existing === undefined) return this.#add({ type: "comment", phrase }, flow);
    if (existing === phrase) return;
    throw new UsageError(
      `${this.source} already has the phrase ${
        JSON.stringify(existing)
      }, and there can be only one: change it there`,
    );
  }

  save(): void {
    if (this.added.length) saveFile(this.source, this.#text);
  }

  #add(on: object, flow: string): void {
    if (this.#inline) throw new UsageError("the rules are in POSTERN_TRIGGERS: add the new one there");
    requireAccess("write", this.source, "add the rule there yourself");
    const text = withEntry(this.#text, { on, run: { kind: "github", flow } });
    this.rules = this.#parse(text);
    this.#text = text;
    this.added.push(this.rules.at(-1)!);
  }

  #parse(text: string): Rule[] {
    return parseRules(text, this.source, FORGE_KINDS.map((kind) => kind.dialect));
  }
}

const oneLine = (value: object): string =>
  JSON.stringify(value, null, 1).replace(/\[\n +|\n +\]|\n */g, (gap) => gap.trim() || " ");

/** `text` with `entry` at the end of its list, and every other character as it was. */
function withEntry(text: string, entry: { on: object; run: object }): string {
  const list = (parse(text).body as ObjectNode).members
    .find(({ name }) => name.type === "String" && name.value === "triggers")!.value as ArrayNode;
  const eol = newlineOf(text);
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const lines = ["{", `${step}"on": ${oneLine(entry.on)},`, `${step}"run": ${oneLine(entry.run)}`, "}"]
    .map((line) => eol + step + step + line).join("");
  const last = list.elements.at(-1)?.loc.end.offset;
  return last
    ? `${text.slice(0, last)},${lines}${text.slice(last)}`
    : `${text.slice(0, list.loc.start.offset)}[${lines}${eol}${step}]${text.slice(list.loc.end.offset)}`;
}
