import { Ajv } from "ajv";
import { SCHEMA_FILE, triggersSchema } from "../../scripts/schema.ts";
import { conflicts } from "../../src/config/rule-conflicts.ts";
import { ruleFields, ruleTypes } from "../../src/config/rule-schema.ts";
import { parseRules } from "../../src/config/rules.ts";
import { FORGE_KINDS } from "../../src/forges/registry.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";

const schema = JSON.parse(Deno.readTextFileSync(SCHEMA_FILE));
const fits = new Ajv({ strictTypes: false }).compile(schema);
const dialects = FORGE_KINDS.map((kind) => kind.dialect);

// deno-fmt-ignore
const VALUES = [
  undefined, null, true, 0, 1, 2, 1.5, 2e6, "", " ", "fix", " fix", "-x", "/x", "Two words", "a\nb", "1.25", "o/r",
  "x".repeat(2001), [], [""], [7], ["read"], ["approved"], ["opened"], ["closed"], ["close"], ["o/r"], {},
  { NAME: "vault" }, { "1": "vault" }, { at: "now" }, [{ profile: "ci" }], [{ after: "2030-01-02T03:04Z" }], [{ after: "soon" }],
  ...dialects.map(({ name }) => name), "label", "issue", "cron",
];

function faultsOf(file) {
  try {
    parseRules(JSON.stringify(file), "file", dialects);
    return [];
  } catch (error) {
    return error.message.split("\n");
  }
}

/** Faults between fields are beyond the schema, so the fields count as valid if there are no others. */
function hasValidFields(entry) {
  const faults = faultsOf({ triggers: [entry] });
  try {
    const between = [
      ...conflicts({ ...entry, dialect: dialects.find(({ name }) => name === entry.run.kind) }),
    ];
    return faults.every((fault) => between.some(([, problem]) => fault.endsWith(problem)));
  } catch {
    return !faults.length;
  }
}

test("docs/triggers.schema.json is what deno task schema writes", () => {
  equal(schema, triggersSchema());
});

for (const dialect of dialects) {
  test(`the schema agrees with the validator on every field of ${dialect.name} rules`, () => {
    const every = dialects.flatMap((other) => ruleTypes(other).map((type) => ruleFields(other, type)));
    for (const type of ruleTypes(dialect)) {
      const action = {
        issue: [Object.keys(dialect.actions.issue)[0]],
        pull_request: [Object.keys(dialect.actions.pull_request).at(-1)],
      }[type];
      const on = { type, action, ...{ label: { any: ["a"] }, comment: { phrase: "/go" } }[type] };
      const repository = ruleFields(dialect, type).run.repository && "web";
      const sound = JSON.parse(JSON.stringify({ on, run: { kind: dialect.name, flow: "fix", repository } }));
      ok(fits({ triggers: [sound] }), JSON.stringify(fits.errors));
      for (const part of ["on", "run"]) {
        for (const key of new Set([...every.flatMap((fields) => Object.keys(fields[part])), "unknown"])) {
          for (const value of VALUES) {
            const text = JSON.stringify({ ...sound, [part]: { ...sound[part], [key]: value } });
            equal(fits({ triggers: [JSON.parse(text)] }), hasValidFields(JSON.parse(text)), text);
          }
        }
      }
    }
  });
}

test("the schema agrees with the validator on the file's outline", () => {
  const comment = { on: { type: "comment", phrase: "/go" }, run: { kind: "github", flow: "fix" } };
  const entries = [comment, { ...comment, more: 1 }, { on: comment.on }, { run: comment.run }, {
    on: { type: "cron" },
  }, 7];
  const files = [
    {},
    [],
    { triggers: {} },
    { $schema: "x", triggers: [] },
    ...entries.map((entry) => ({ triggers: [entry] })),
  ];
  for (const file of files) equal(fits(file), !faultsOf(file).length, JSON.stringify(file));
});
