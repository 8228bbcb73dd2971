import type { Kind } from "../gate/kinds.ts";
import { hasActionFor, ownLabels, type Rule } from "../gate/rule.ts";

/** A place inside the entry, such as `on.action`, and what is wrong there. */
export type Fault = [place: string, problem: string];

/** Variables that the worker sets itself. */
const RESERVED_SECRETS = ["__proto__", "GITHUB_TOKEN", "GH_TOKEN"];

const repeats = (items: unknown[] = []): boolean => new Set(items).size < items.length;

/** Faults between fields that are each valid. */
export function* conflicts(rule: Rule): Generator<Fault> {
  yield* onConflicts(rule);
  yield* runConflicts(rule);
}

function* onConflicts(rule: Rule): Generator<Fault> {
  const { on, run } = rule;
  const lists = (kind: Kind): boolean => hasActionFor(kind, rule);
  const closes = lists("closed");

  if ((on.type === "label" || lists("labeled")) && !ownLabels(on).length) {
    yield ["on.any", "expected at least one label in on.any or on.all"];
  }
  for (const [field, kind] of [["reviewers", "reviewRequested"], ["assignees", "assigned"]] as const) {
    if (on[field] && !lists(kind)) yield [`on.${field}`, "expected its action in on.action"];
  }
  if (on.maxPerDay && on.maxPerDay < (run.replicas ?? 1)) {
    yield ["on.maxPerDay", "expected at least run.replicas, as each replica counts"];
  }
  if (closes && new Set(on.action).size > 1) yield ["on.action", "expected the close action to stand alone"];
  if (on.reviewState && !lists("review")) yield ["on.reviewState", "expected a review action in on.action"];
  for (const key of closes ? ["any", "all", "none"] as const : ["number", "once", "disarmed"] as const) {
    if (on[key] === undefined) continue;
    yield [
      `on.${key}`,
      closes ? "expected no label selector in a close rule" : "expected only in a close rule",
    ];
  }
  if (on.once && on.number === undefined) yield ["on.once", "expected on.number with it"];
  if (on.disarmed && !on.once) yield ["on.disarmed", 'expected "once": true with it'];
}

function* runConflicts({ on, run }: Rule): Generator<Fault> {
  if (!run.flow === !run.command) yield ["run.flow", "expected exactly one of run.flow and run.command"];
  for (
    const [field, excluded] of [
      ["command", "instructions"],
      ["command", "resume"],
      ["replicas", "resume"],
      ["replicas", "waitFor"],
      ["secrets", "resume"],
    ]
  ) {
    if (run[field] && run[excluded]) yield [`run.${excluded}`, `expected it not together with run.${field}`];
  }
  for (const field of ["replicas", "waitFor"]) {
    if (on.once && run[field]) yield [`run.${field}`, "expected it not together with on.once"];
  }
  if (run.secretsProfile && !run.secrets && !run.secretFiles) {
    yield ["run.secretsProfile", "expected run.secrets with it"];
  }
  for (const name of Object.keys(run.secrets ?? {}).filter((name) => RESERVED_SECRETS.includes(name))) {
    yield [`run.secrets.${name}`, "expected a name that the worker does not reserve"];
  }

  const waits = run.waitFor as { profile?: string }[] | undefined;
  if (repeats(waits?.map((wait) => wait.profile))) {
    yield ["run.waitFor", "expected at most one after, and no profile twice"];
  }
  const models = (run.models ?? undefined) as string[] | undefined;
  if (repeats(models)) yield ["run.models", "expected no repeats"];
  if (repeats(run.excludeTools as string[] | undefined)) yield ["run.excludeTools", "expected no repeats"];
  const own = `${run.provider}/${run.model}`;
  if (run.provider && run.model && models && !models.includes(own)) {
    yield ["run.models", `expected it to include the rule's own ${own}`];
  }
}
