import { parse, type ValueNode } from "@humanwhocodes/momoa";
import * as v from "valibot";
import { type Dialect, type On, type Rule, type Run, topicsOf } from "../gate/rule.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { digest } from "../system/text.ts";
import { conflicts, type Fault } from "./rule-conflicts.ts";
import { type Fields, ruleFields, ruleTypes } from "./rule-schema.ts";

type Json = Record<string, unknown>;

const isObject = (value: unknown): value is Json =>
  !!value && typeof value === "object" && !Array.isArray(value);
const isWorkers = ({ type }: Json): boolean => type === "cron" || type === "watch";
const expected = (what: string, got: unknown): string =>
  `expected ${what}, got ${JSON.stringify(got)?.slice(0, 80) ?? "nothing"}`;

/** The live rules in the text of a triggers.json. Throws a `UsageError` that names every fault by its place. */
export function parseRules(text: string, source: string, dialects: Dialect[]): Rule[] {
  let faults: Fault[];
  try {
    faults = [...repeatedKeys(parse(text).body, "")];
  } catch (error) {
    throw new UsageError(`${source}: expected JSON: ${messageOf(error)}`);
  }
  const entries: unknown = JSON.parse(text)?.triggers;
  if (!Array.isArray(entries)) throw new UsageError(`${source}: triggers: ${expected("a list", entries)}`);

  const rules: Rule[] = [];
  entries.forEach((entry, index) => {
    const found = readEntry(entry, index, dialects);
    if (Array.isArray(found)) {
      for (const [place, problem] of found) {
        faults.push([`triggers[${index}]${place && "."}${place}`, problem]);
      }
    } else if (found && !found.on.disarmed) rules.push(found);
  });
  if (faults.length) {
    throw new UsageError(...faults.map(([place, problem]) => `${source}: ${place}: ${problem}`));
  }
  return rules;
}

/** An entry that is valid, and is no live rule. */
export interface Skipped {
  index: number;
  reason: string;
}

/** Those in a text that `parseRules` has accepted. */
export const skippedEntries = (text: string): Skipped[] =>
  (JSON.parse(text).triggers as { on: Json }[]).flatMap(({ on }, index) => {
    if (isWorkers(on)) return { index, reason: `only pi-dispatch's worker runs ${on.type} entries` };
    return on.disarmed ? { index, reason: "it fires once, and on.disarmed says that it has" } : [];
  });

/** `JSON.parse` keeps the last of two equal keys, which may silently lift a limit. */
function* repeatedKeys(node: ValueNode, place: string): Generator<Fault> {
  if (node.type === "Array") {
    for (const [i, { value }] of node.elements.entries()) yield* repeatedKeys(value, `${place}[${i}]`);
  }
  if (node.type !== "Object") return;
  const seen = new Set<string>();
  for (const { name, value } of node.members) {
    const key = name.type === "String" ? name.value : name.name;
    const inner = place ? `${place}.${key}` : key;
    if (seen.has(key)) yield [inner, "expected each key once"];
    seen.add(key);
    yield* repeatedKeys(value, inner);
  }
}

/** A rule, its faults, or `undefined` for an entry that belongs to the worker. */
function readEntry(entry: unknown, index: number, dialects: Dialect[]): Rule | Fault[] | undefined {
  if (!isObject(entry)) return [["", expected('{"on": …, "run": …}', entry)]];
  const { on, run, ...others } = entry;
  if (!isObject(on)) return [["on", expected("an object", on)]];
  if (isWorkers(on)) return undefined;
  if (!isObject(run)) return [["run", expected("an object", run)]];

  const dialect = dialects.find(({ name }) => name === run.kind);
  const types = ruleTypes(dialect ?? dialects[0]);
  const type = types.find((type) => type === on.type);
  const faults = Object.keys(others).map((key): Fault => [key, "unknown key; expected on, run"]);
  if (!type) faults.push(["on.type", expected(`one of ${[...types, "cron"].join(", ")}`, on.type)]);
  if (!dialect) {
    faults.push([
      "run.kind",
      expected(`one of ${dialects.map((d) => d.name).join(", ")}`, run.kind),
    ]);
  }
  if (!type || !dialect) return faults;

  const fields = ruleFields(dialect, type);
  const isKnownElsewhere = (key: string): boolean =>
    dialects.some((other) => Object.hasOwn(ruleFields(other, type).on, key));
  faults.push(...fieldFaults("on", on, fields.on, isKnownElsewhere), ...fieldFaults("run", run, fields.run));
  if (faults.length) return faults;
  const rule = compile(index, dialect, on as unknown as On, run as Run);
  faults.push(...conflicts(rule));
  return faults.length ? faults : rule;
}

function* fieldFaults(
  part: string,
  values: Json,
  fields: Fields,
  isKnownElsewhere: (key: string) => boolean = () => false,
): Generator<Fault> {
  for (const key of Object.keys(values).filter((key) => !Object.hasOwn(fields, key))) {
    const unknown = isKnownElsewhere(key) ? "this forge cannot tell postern that" : "unknown key";
    yield [`${part}.${key}`, `${unknown}; expected ${Object.keys(fields).join(", ")}`];
  }
  for (const [key, schema] of Object.entries(fields)) {
    for (const issue of v.safeParse(schema, values[key], { abortPipeEarly: true }).issues ?? []) {
      const inner = issue.path?.map(({ key }) => typeof key === "number" ? `[${key}]` : `.${key}`).join("") ??
        "";
      // A mistyped reference may be the secret itself.
      const problem = key.startsWith("secret")
        ? `expected ${issue.message}`
        : expected(issue.message, issue.input);
      yield [`${part}.${key}${inner}`, problem];
    }
  }
}

function compile(index: number, dialect: Dialect, on: On, run: Run): Rule {
  // Leaves out the run's settings: tuning a spent `once` rule must not arm it again.
  const identity = [run.kind, on.type, on.action, on.any, on.all, on.number, on.repos, run.flow, run.command];
  // Rules that differ only in these each have a daily limit of their own.
  const narrowing = [on.phrase, on.in, on.actors, on.draft, on.reviewers, on.assignees, ...on.head ?? []];
  const isNarrowed = !on.once && narrowing.some((field) => field !== undefined);
  const id = digest(JSON.stringify(isNarrowed ? [identity, narrowing] : identity));
  return { index, id, dialect, topics: topicsOf(on, dialect), on, run };
}
