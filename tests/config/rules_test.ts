import { parseRules } from "../../src/config/rules.ts";
import { FORGE_KINDS } from "../../src/forges/registry.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, test } from "../support/site.ts";

const DIALECTS = FORGE_KINDS.map((kind) => kind.dialect);
const LABEL = { type: "label", any: ["agent"] };
const CLOSE = { type: "issue", action: ["closed"] };

function faultsIn(text) {
  try {
    parseRules(text, "triggers.json", DIALECTS);
    return [];
  } catch (error) {
    return error.faults;
  }
}
const faultsOf = (...triggers) => faultsIn(JSON.stringify({ triggers }));
const placeOf = (fault) => fault.split(": ")[1];

const BAD = [
  ...[0, 11, 1.5, "3"].map((untilGreen) => ["run.untilGreen", rule(LABEL, "fix", { untilGreen })]),
  ["run.untilGreen", rule(LABEL, "fix", { kind: "azure", repository: "web", untilGreen: 2 })],
  ["on.type", rule({ type: "push" }, "fix")],
  ["on.any", rule({ type: "label", none: ["wip"] }, "fix")],
  ["on.any[1]", rule({ type: "label", any: ["a", " "] }, "fix")],
  ["on.phrase", rule({ type: "comment" }, "fix")],
  ["on.action", rule({ type: "pull_request", action: "opened" }, "fix")],
  ["on.action[0]", rule({ type: "pull_request", action: ["open"] }, "fix")],
  ["on.action", rule({ type: "pull_request", action: ["closed", "opened"] }, "fix")],
  ["on.any", rule({ type: "pull_request", action: ["labeled"] }, "fix")],
  ["on.any", rule({ type: "pull_request", action: ["closed"], any: ["a"] }, "fix")],
  ["on.reviewState", rule({ type: "pull_request", action: ["opened"], reviewState: ["approved"] }, "fix")],
  ["on.number", rule({ type: "pull_request", action: ["opened"], number: 1 }, "fix")],
  ["on.once", rule({ ...CLOSE, once: true }, "fix")],
  ["on.disarmed", rule({ ...CLOSE, disarmed: { at: "now" } }, "fix")],
  ["on.disarmed.at", rule({ ...CLOSE, number: 1, once: true, disarmed: [] }, "fix")],
  ["on.maxTurns", rule({ ...LABEL, maxTurns: 3 }, "fix")],
  ["on.repos[0]", rule({ ...LABEL, repos: ["web"] }, "fix")],
  ["run.kind", rule(LABEL, "fix", { kind: "local" })],
  ["run.flow", rule(LABEL, "Fix")],
  ["run.flow", rule(LABEL, undefined)],
  ["run.flow", rule(LABEL, "fix", { command: "go" })],
  ["run.command", rule(LABEL, undefined, { command: "/go" })],
  ["run.instructions", rule(LABEL, undefined, { command: "go", instructions: "x" })],
  ["run.gates", rule(LABEL, "fix", { gates: ["plan"] })],
  ["run.maxMinutes", rule(LABEL, "fix", { maxMinutes: 0 })],
  ["run.with", rule(LABEL, "fix", { with: [] })],
  ["on.in[0]", rule({ type: "comment", phrase: "/a", in: ["title"] }, "fix")],
  ["on.actors[0]", rule({ ...LABEL, actors: ["@acme/core"] }, "fix")],
  ["on.maxPerDay", rule({ ...LABEL, maxPerDay: 2 }, "fix", { replicas: 3 })],
  ["on.draft", rule({ ...LABEL, draft: false }, "fix")],
  ["run.repository", rule(LABEL, "fix", { repository: "web" })],
  ["run.replicas", rule(LABEL, "fix", { replicas: 4 })],
  ["run.resume", rule(LABEL, "fix", { replicas: 2, resume: true })],
  ["run.replicas", rule({ ...CLOSE, number: 1, once: true }, "fix", { replicas: 2 })],
  ["run.image", rule(LABEL, "fix", { image: "--privileged" })],
  ["run.secrets.GITHUB_TOKEN", rule(LABEL, "fix", { secrets: { GITHUB_TOKEN: "x" } })],
  ["run.secretsProfile", rule(LABEL, "fix", { secretsProfile: "p" })],
  ["run.waitFor[0].after", rule(LABEL, "fix", { waitFor: [{ after: "tomorrow" }] })],
  ["run.waitFor", rule(LABEL, "fix", { waitFor: [{ profile: "a" }, { profile: "a" }] })],
  ["run.excludeTools", rule(LABEL, "fix", { excludeTools: ["bash", "bash"] })],
  ["run.models", rule(LABEL, "fix", { provider: "a", model: "b", models: ["a/c"] })],
  ["run.maxCostUsd", rule(LABEL, "fix", { maxCostUsd: 0 })],
  ["run.maxCostUsd", rule(LABEL, "fix", { maxCostUsd: "0.0000001" })],
  ["note", { ...rule(LABEL, "fix"), note: "x" }],
];

Deno.test("parseRules() names every fault by its place, with what was expected", () => {
  const faults = faultsOf(...BAD.map(([, entry]) => entry));
  equal([...new Set(faults.map(placeOf))], BAD.map(([place], i) => `triggers[${i}].${place}`));
  for (const fault of faults) match(fault, /expected \S/);
});

Deno.test("parseRules() accepts every field that a worker takes", () => {
  const run = {
    packages: false,
    image: "agent:1",
    skillsDir: "/skills",
    instructions: "Be brief",
    secrets: { KEY: "op://vault/key" },
    secretsProfile: "work",
    backend: "local",
    waitFor: [{ after: "2027-01-01T00:00:00+01:00" }, { profile: "ci" }],
    excludeTools: ["bash"],
    provider: "anthropic",
    model: "~some/model:latest",
    models: ["anthropic/~some/model:latest"],
    maxTurns: null,
    maxCostUsd: 0.25,
  };
  equal(faultsOf(rule(LABEL, "fix", run)), []);
});

Deno.test("parseRules() skips cron and disarmed entries, and counts them in the index", () => {
  const disarmed = rule(
    { ...CLOSE, number: 1, once: true, disarmed: { at: "2027-01-01", jobId: "j" } },
    "fix",
  );
  const triggers = [{ on: { type: "cron" }, run: { kind: "local" } }, disarmed, rule(LABEL, "fix")];
  equal(parseRules(JSON.stringify({ $schema: "x", triggers }), "", DIALECTS).map((rule) => rule.index), [2]);
});

Deno.test("parseRules() refuses broken JSON, repeated keys", () => {
  match(faultsIn('{"triggers": [\n{},\n]}')[0], /expected JSON.*\(3:1\)/);
  match(faultsIn("null")[0], /triggers: expected a list, got nothing/);
  const repeated =
    '{"triggers":[{"on":{"type":"label","any":["a"],"any":["b"]},"run":{"kind":"github","flow":"f"}}]}';
  equal(faultsIn(repeated).map(placeOf), ["triggers[0].on.any"]);
});

Deno.test("parseRules() does not repeat what stands in run.secrets", () => {
  const faults = faultsOf(rule(LABEL, "fix", { secrets: { KEY: " hunter2" } }));
  equal(faults.map(placeOf), ["triggers[0].run.secrets.KEY"]);
  doesNotMatch(faults[0], /hunter2/);
});

test("the rules follow their file, and outlive a bad edit or its absence", async () => {
  await using rig = await Rig.start();
  const file = `${rig.dir}/triggers.json`;
  const label = async (change) => {
    change();
    for (const _ of [1, 2]) rig.plan.rulebook.reload(rig.system.log);
    await rig.deliver(rig.repo.openIssue().item.label("agent"));
  };
  await label(() => rig.setTriggers([rule(LABEL, "second")]));
  await label(() => Deno.writeTextFileSync(file, "{"));
  await label(() => Deno.removeSync(file));
  await label(() => rig.setTriggers([rule(LABEL, "third")]));
  equal(await rig.queued(), ["second#1", "second#2", "second#3", "third#4"]);
  equal(rig.logs.map(({ event }) => event).filter((event) => event.startsWith("triggers_")), [
    "triggers_reloaded",
    "triggers_reload_invalid",
    "triggers_reload_invalid",
    "triggers_reloaded",
  ]);
});
