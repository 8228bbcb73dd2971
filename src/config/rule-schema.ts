// The shape of one entry of triggers.json. It both validates the file and yields its JSON Schema.
import * as v from "valibot";
import type { Dialect, On } from "../gate/rule.ts";

type Schema = v.GenericSchema;
export type Fields = Record<string, Schema>;

/** Every fault in `schema` is reported as "expected `what`". */
const expecting = <T>(what: string, schema: v.GenericSchema<T>): v.GenericSchema<T> =>
  v.pipe(v.message(schema, what), v.description(what));
const optional = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).map(([name, schema]) => [name, v.optional(schema)]));
const matching = (what: string, pattern: RegExp): v.GenericSchema<string> =>
  expecting(what, v.pipe(v.string(), v.regex(pattern)));
const oneOf = (words: string[]): Schema => expecting(`one of ${words.join(", ")}`, v.picklist(words));
const listOf = (what: string, item: Schema, most?: number): Schema => {
  const list = v.pipe(v.array(item), v.minLength(1));
  return most
    ? expecting(`a list of 1 to ${most} ${what}`, v.pipe(list, v.maxLength(most)))
    : expecting(`a non-empty list of ${what}`, list);
};
const wordsOf = (words: string[]): Schema => listOf(words.join(", "), oneOf(words));

const flag = expecting("true or false", v.boolean());
const positive = expecting("a whole number of at least 1", v.pipe(v.number(), v.integer(), v.minValue(1)));
const text = matching("a non-blank string", /\S/);
const operand = matching("a string without padding or a leading -", /^(?![\s-])[^]*\S$/);
const handle = matching("letters, digits, . _ and -", /^[\w.-]+$/);
const labels = expecting("a list of label names", v.array(text));
// A record alone would take a list too.
const object = v.pipe(
  v.unknown(),
  v.check((value) => !Array.isArray(value)),
  v.record(v.string(), v.unknown()),
);
/** pi-dispatch's worker reads the same file, and checks these itself. */
const forWorker = expecting("a list or an object", v.union([v.array(v.unknown()), object]));
const names = (what: string, teams?: boolean): Schema =>
  listOf(
    what,
    teams
      ? matching("a login or org/team, without @", /^[^\s/@]\S*$/)
      : matching("a login, as this forge has no teams that postern can ask about", /^[^/]*[^\s/]$/),
  );
const cost = v.union([
  v.pipe(v.number(), v.gtValue(0), v.maxValue(1e6), v.check((usd) => Number(usd.toFixed(6)) === usd)),
  v.pipe(v.string(), v.regex(/^(?=.*[1-9])((0|[1-9]\d{0,5})(\.\d{1,6})?|1000000(\.0{1,6})?)$/)),
]);
const moment = v.pipe(
  v.string(),
  v.regex(/^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/),
  v.check((time) => !Number.isNaN(Date.parse(time))),
);

const FLOW = /^[a-z\d]([a-z\d_-]{0,62}[a-z\d])?$/;

const RUN = optional({
  flow: matching("1 to 64 of a-z, 0-9, _ and -, starting and ending with a letter or digit", FLOW),
  // deno-lint-ignore no-control-regex
  command: matching("one line without padding or a leading /", /^(?![\s/])[^\x00-\x1f\x7f]+(?<!\s)$/),
  packages: flag,
  resume: flag,
  progress: flag,
  statusComment: flag,
  recover: flag,
  image: operand,
  skillsDir: matching("a path without padding", /^(?!\s)[^]*\S$/),
  instructions: expecting("1 to 2000 characters", v.pipe(v.string(), v.regex(/\S/), v.maxLength(2000))),
  replicas: expecting("2 or 3", v.picklist([2, 3])),
  secrets: expecting(
    "1 to 16 pairs of variable name and reference",
    v.pipe(
      v.record(matching("a variable name", /^[A-Za-z_]\w*$/), operand),
      v.minEntries(1),
      v.maxEntries(16),
    ),
  ),
  secretsProfile: handle,
  backend: handle,
  waitFor: listOf(
    "conditions",
    expecting(
      '{"after": an ISO time with a zone} or {"profile": a name}',
      v.union([v.strictObject({ after: moment }), v.strictObject({ profile: handle })]),
    ),
    4,
  ),
  excludeTools: wordsOf(["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"]),
  excludeExtensions: listOf("names", text),
  excludeExtensionTools: listOf("names", text),
  privateEndpoints: listOf("names", text),
  fallbackModels: listOf("models", text),
  mcp: forWorker,
  modelSelection: forWorker,
  secretFiles: forWorker,
  maxMinutes: positive,
  idleTimeoutMinutes: positive,
  stallTimeoutMinutes: expecting(
    "a whole number, or 0 for off",
    v.pipe(v.number(), v.integer(), v.minValue(0)),
  ),
  with: expecting("an object", object),
  provider: v.nullable(matching("1 to 64 letters, digits, . _ and -", /^[\w.-]{1,64}$/)),
  model: v.nullable(matching("a model name of 1 to 64 characters", /^(?=.{1,64}$)~?[\w.:/@-]+$/)),
  models: v.nullable(listOf("models", matching("provider/model", /^[\w.-]{1,64}\/~?[\w.:/@-]{1,64}$/), 16)),
  maxTurns: v.nullable(positive),
  maxCostUsd: v.nullable(expecting("an amount above 0 and up to 1000000, with at most 6 decimals", cost)),
});

const UNTIL_GREEN = optional({
  untilGreen: expecting(
    "a whole number from 1 to 10",
    v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(10)),
  ),
});

const limitsOf = (dialect: Dialect): Fields =>
  optional({
    repos: listOf(
      "repositories",
      matching("owner/name, where * stands for any text", /^[^/]*[^\s/](\/[^/]+)+$/),
    ),
    bots: listOf("bots", expecting("a bot's login or numeric id", v.union([text, positive]))),
    actors: names("people", dialect.teams),
    maxPerDay: positive,
  });
const SELECTORS = optional({ any: labels, all: labels, none: labels });
const HEAD = optional({
  head: listOf(
    "branches",
    matching(
      "a branch's name without refs/heads/, where * stands for any text",
      /^(?!refs\/heads\/)[^\s:?[\\^~]+$/,
    ),
  ),
});
const CLOSE = optional({
  number: positive,
  once: flag,
  disarmed: expecting(
    '{"at": a time, "jobId": an id}',
    v.strictObject({ at: text, jobId: v.optional(text) }),
  ),
});

export const ruleTypes = (dialect: Dialect): On["type"][] =>
  Object.keys(dialect.actions.issue).length
    ? ["label", "comment", "pull_request", "issue"]
    : ["label", "comment", "pull_request"];

function onFields(dialect: Dialect, type: On["type"]): Fields {
  const draft = dialect.drafts && optional({ draft: flag });
  if (type === "label") return SELECTORS;
  if (type === "comment") {
    return { phrase: text, ...optional({ in: wordsOf(dialect.phrasePlaces) }), ...draft, ...HEAD };
  }

  const kinds = Object.values(dialect.actions[type]).flat();
  const isPull = type === "pull_request";
  const takesLabels = isPull ? dialect.pullLabels !== "refused" : kinds.some((kind) => kind !== "closed");
  return {
    action: wordsOf(Object.keys(dialect.actions[type])),
    ...takesLabels && SELECTORS,
    ...kinds.includes("closed") && CLOSE,
    ...isPull && dialect.reviewStates && optional({ reviewState: wordsOf(dialect.reviewStates) }),
    ...kinds.includes("reviewRequested") && optional({ reviewers: names("reviewers", true) }),
    ...kinds.includes("assigned") && optional({ assignees: listOf("logins", text) }),
    ...isPull && draft,
    ...isPull && HEAD,
  };
}

/** The keys that `on` and `run` may have in one type of rule on one forge. */
export function ruleFields(dialect: Dialect, type: On["type"]): { on: Fields; run: Fields } {
  const needsRepository = dialect.projectIssues && type !== "pull_request";
  return {
    on: { type: v.literal(type), ...onFields(dialect, type), ...limitsOf(dialect) },
    run: {
      kind: v.literal(dialect.name),
      ...RUN,
      ...dialect.checks && UNTIL_GREEN,
      ...needsRepository && { repository: matching("a repository's bare name", /^(?!\s)[^/]+(?<!\s)$/) },
    },
  };
}
