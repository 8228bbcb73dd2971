import { type ArrayNode, type ObjectNode, parse } from "@humanwhocodes/momoa";
import { locateRules } from "../config/rulebook.ts";
import { parseRules } from "../config/rules.ts";
import type { Settings } from "../config/settings.ts";
import { FORGE_KINDS } from "../forges/registry.ts";
import type { On, Rule } from "../gate/rule.ts";
import { UsageError } from "../system/errors.ts";
import { requireAccess } from "../system/files.ts";
import { hasName } from "../system/text.ts";
import { newlineOf, readToEdit, saveFile } from "./save.ts";

const EMPTY = '{\n  "triggers": []\n}\n';

/** The second is used where a branch called `agent` blocks the first. */
const AGENT_BRANCHES = ["agent/*", "agent-*"];

/** What the new rules have in common. */
export interface RuleDefaults {
  forge: string;
  flow: string;
  maxPerDay?: number;
}

/** The rules, and those to be added. New ones go last, since jobs name a rule by its position. */
export class RulesFile {
  readonly source: string;
  rules: Rule[];
  /** The rules added so far. */
  readonly added: Rule[] = [];
  #text: string;
  #inline: boolean;

  constructor(settings: Settings) {
    const { source, inline } = locateRules(settings);
    this.source = source;
    this.#inline = !!inline;
    const text = inline ?? readToEdit(source);
    this.#text = text?.trim() ? text : EMPTY;
    this.rules = this.#parse(this.#text);
  }

  of(forge: string): Rule[] {
    return this.rules.filter(({ dialect }) => dialect.name === forge);
  }

  /** Adds a rule for those of `labels` that have none. */
  addLabels(labels: string[], terms: RuleDefaults): void {
    const taken = this.of(terms.forge).flatMap(({ on }) => on.type === "label" && !on.repos && on.any || []);
    const any = labels.filter((label) => !hasName(taken, label));
    if (any.length) this.#add({ type: "label", any }, terms);
  }

  addPhrase(phrase: string, terms: RuleDefaults): void {
    const taken = this.of(terms.forge).flatMap(({ on }) => !on.repos && on.phrase || []);
    if (!hasName(taken, phrase)) this.#add({ type: "comment", phrase }, terms);
  }

  /** Adds a rule for reviews of the agent's pull requests in this state, unless one covers them. */
  addReviews(state: string, terms: RuleDefaults, actors?: string[]): void {
    const isTaken = this.of(terms.forge).some(({ on }) =>
      on.action?.includes("review_submitted") && !on.repos && (on.reviewState?.includes(state) ?? true) &&
      (!on.head || hasName(on.head, AGENT_BRANCHES[0]))
    );
    if (isTaken) return;
    const action = ["review_submitted"];
    this.#add({ type: "pull_request", action, reviewState: [state], head: AGENT_BRANCHES, actors }, terms);
  }

  save(): void {
    if (this.added.length) saveFile(this.source, this.#text);
  }

  #add(on: On, { forge, flow, maxPerDay }: RuleDefaults): void {
    if (this.#inline) throw new UsageError("the rules are in POSTERN_TRIGGERS: add the new one there");
    requireAccess("write", this.source, "add the rule there yourself");
    const text = withEntry(this.#text, { on: { ...on, maxPerDay }, run: { kind: forge, flow } });
    this.rules = this.#parse(text);
    this.#text = text;
    this.added.push(...this.rules.slice(-1));
  }

  #parse(text: string): Rule[] {
    return parseRules(text, this.source, FORGE_KINDS.map((kind) => kind.dialect));
  }
}

const oneLine = (value: object): string =>
  JSON.stringify(value, null, 1).replace(/\[\n +|\n +\]|\n */g, (gap) => gap.trim() || " ");

/** `text` with `entry` at the end of its list, and every other character as it was. */
function withEntry(text: string, entry: { on: object; run: object }): string {
  // The text has been read as rules, so it has this shape.
  const list = (parse(text).body as ObjectNode).members
    .find(({ name }) => name.type === "String" && name.value === "triggers")?.value as ArrayNode;
  const eol = newlineOf(text);
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const lines = ["{", `${step}"on": ${oneLine(entry.on)},`, `${step}"run": ${oneLine(entry.run)}`, "}"]
    .map((line) => eol + step + step + line).join("");
  const last = list.elements.at(-1)?.loc.end.offset;
  return last
    ? `${text.slice(0, last)},${lines}${text.slice(last)}`
    : `${text.slice(0, list.loc.start.offset)}[${lines}${eol}${step}]${text.slice(list.loc.end.offset)}`;
}
