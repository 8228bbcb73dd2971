// Writes docs/triggers.schema.json from the definition that validates triggers.json.
import { join } from "node:path";
import { toJsonSchema } from "@valibot/to-json-schema";
import { type Fields, ruleFields, ruleTypes } from "../src/config/rule-schema.ts";
import { FORGE_KINDS } from "../src/forges/registry.ts";
import type { Dialect } from "../src/gate/rule.ts";

export const SCHEMA_FILE = join(import.meta.dirname!, "..", "docs", "triggers.schema.json");

/** Entries that belong to the worker; postern passes over them. */
const WORKER_TYPES = ["cron", "watch"];

const having = (part: string, key: string, schema: object): object => ({
  required: [part],
  properties: { [part]: { type: "object", required: [key], properties: { [key]: schema } } },
});

export function triggersSchema(): object {
  const definitions: Record<string, object> = {};

  /** A reference to `schema`, under the first of `names` that is free or already means the same. */
  function shared(names: string[], schema: object): object {
    const name = names.find((name) =>
      JSON.stringify(definitions[name] ??= schema) === JSON.stringify(schema)
    );
    return { $ref: `#/definitions/${name}` };
  }

  function part(name: string, fields: Fields, variant: string): object {
    const properties = Object.entries(fields).map(([key, field]) => {
      // A check that is code, such as whether a date exists, has no JSON Schema.
      const { $schema: _, ...schema } = toJsonSchema(field, { ignoreActions: ["check"], typeMode: "output" });
      const place = `${name}.${key}`;
      return [key, "const" in schema ? schema : shared([place, `${variant}.${place}`], schema)];
    });
    return {
      type: "object",
      required: Object.keys(fields).filter((key) => fields[key].type !== "optional"),
      properties: Object.fromEntries(properties),
      additionalProperties: false,
    };
  }

  // Conditions rather than alternatives, so that an editor reports the faults of the one rule that was meant.
  const rulesOf = (dialect: Dialect): object => ({
    if: having("run", "kind", { const: dialect.name }),
    then: {
      ...having("on", "type", { enum: ruleTypes(dialect) }),
      allOf: ruleTypes(dialect).map((type) => {
        const { on, run } = ruleFields(dialect, type);
        const variant = `${dialect.name}.${type}`;
        const runs = shared([`${dialect.name}.run`, `${variant}.run`], part("run", run, variant));
        return {
          if: having("on", "type", { const: type }),
          then: { properties: { on: part("on", on, variant), run: runs } },
        };
      }),
    },
  });

  const dialects = FORGE_KINDS.map((kind) => kind.dialect);
  const entry = {
    type: "object",
    ...having("on", "type", { enum: [...new Set(dialects.flatMap(ruleTypes)), ...WORKER_TYPES] }),
    if: having("on", "type", { enum: WORKER_TYPES }),
    else: {
      ...having("run", "kind", { enum: dialects.map(({ name }) => name) }),
      propertyNames: { enum: ["on", "run"] },
      allOf: dialects.map(rulesOf),
    },
  };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "postern's triggers.json",
    description: "Each field on its own. postern check also finds fields that conflict.",
    type: "object",
    required: ["triggers"],
    properties: { triggers: { description: "The first matching rule wins.", type: "array", items: entry } },
    definitions,
  };
}

if (import.meta.main) {
  Deno.writeTextFileSync(SCHEMA_FILE, JSON.stringify(triggersSchema(), null, 2) + "\n");
  await new Deno.Command(Deno.execPath(), { args: ["fmt", "--quiet", SCHEMA_FILE] }).spawn().status;
}
