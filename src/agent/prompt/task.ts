// A job's data, as an agent's run needs it.
import * as v from "valibot";

const Text = v.nullish(v.string());
const Id = v.union([v.number(), v.string()]);
/** A rule may write an amount as a string. */
const Amount = v.optional(v.union([v.number(), v.string()]));

const Review = v.looseObject({
  id: Id,
  body: Text,
  state: v.optional(v.string()),
  comments: v.optional(
    v.array(v.object({ id: Id, path: v.string(), line: v.nullish(v.number()), body: v.string() })),
  ),
});

const Task = v.looseObject({
  kind: v.string(),
  repo: v.pipe(v.string(), v.nonEmpty()),
  target: v.looseObject({
    type: v.picklist(["issue", "pull_request"]),
    number: v.pipe(v.number(), v.safeInteger(), v.minValue(1)),
    title: v.optional(v.string(), ""),
    body: Text,
    head: v.optional(v.looseObject({ ref: v.string(), sha: v.optional(v.string()) })),
    base: v.optional(v.looseObject({ ref: v.string() })),
    draft: v.optional(v.boolean()),
  }),
  flow: v.optional(v.string()),
  command: v.optional(v.string()),
  instructions: v.optional(v.string()),
  model: v.optional(v.string()),
  maxCostUsd: Amount,
  maxMinutes: Amount,
  idleTimeoutMinutes: Amount,
  untilGreen: Amount,
  failingChecks: v.optional(v.array(v.object({ name: v.string(), log: v.optional(v.string()) }))),
  replica: v.optional(v.number()),
  replicas: v.optional(v.number()),
  trigger: v.optional(
    v.looseObject({
      event: v.optional(v.string()),
      action: v.optional(v.string()),
      sender: v.optional(v.looseObject({ id: Id })),
      matched: v.optional(
        v.looseObject({ type: v.string(), label: v.optional(v.string()), action: v.optional(v.string()) }),
      ),
      comment: v.optional(v.looseObject({ body: v.string() })),
      review: v.optional(Review),
    }),
    {},
  ),
});

/** The rule's other `run` fields are there too, as they came. */
export type Task = v.InferOutput<typeof Task>;

/** An error names the field at fault and never its value, which may be a title or a body. */
export function readTask(data: unknown): Task {
  const read = v.safeParse(Task, data, { abortEarly: true });
  if (read.success) return read.output;
  const [issue] = read.issues;
  const field = v.getDotPath(issue);
  if (!field) throw new Error("the job's data is not an object");
  const fault = issue.input === undefined
    ? "is missing"
    : `is invalid: expected ${issue.expected ?? "a whole number"}`;
  throw new Error(`the job's ${field} ${fault}`);
}
