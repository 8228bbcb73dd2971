// Which repositories changed, up to a hundred to a query. Only a hint: the sweep reads the others in turn.
import * as v from "valibot";
import { messageOf } from "../../../system/errors.ts";
import type { Log } from "../../../system/log.ts";
import { Unavailable } from "../../forge.ts";
import { Id, Time } from "../../payload.ts";
import type { Hint } from "../../polling/source.ts";
import type { GitHubApi } from "../api.ts";
import type { Timing } from "../limits.ts";
import { HintCost } from "./hint-cost.ts";

/** Even if each runs until GitHub ends it, they stay within the minute's time. */
const QUERIES_AT_ONCE = 5;
/** After this many queries in a row with no answer, the rest are not tried. */
const MOST_FAILURES = 12;

const LATEST = "(first: 1, orderBy: { field: UPDATED_AT, direction: DESC }) { nodes { updatedAt } }";
const FRAGMENT = `fragment hint on Repository { id databaseId issues${LATEST} pullRequests${LATEST} }`;

const Latest = v.pipe(
  v.object({ nodes: v.array(v.object({ updatedAt: Time })) }),
  v.transform(({ nodes }) => nodes[0]?.updatedAt ?? 0),
);
const RepoHint = v.pipe(
  v.object({ id: v.string(), databaseId: Id, issues: Latest, pullRequests: Latest }),
  v.transform(({ id, databaseId, issues, pullRequests }): Hint => {
    const either = Math.max(issues, pullRequests);
    return {
      ids: { id: String(databaseId), nodeId: id },
      movedAt: { events: either, comments: either, issues, pulls: pullRequests, lineComments: 0 },
    };
  }),
);
const Reply = v.object({
  data: v.nullish(v.record(v.string(), v.fallback(v.nullable(RepoHint), null)), {}),
  errors: v.optional(
    v.array(
      v.object({ type: v.optional(v.string()), message: v.string(), path: v.nullish(v.array(v.unknown())) }),
    ),
    [],
  ),
});

/** What one query left open. */
interface Shortfall {
  names: string[];
  reason: string;
  /** It asked too much at once. */
  heavy: boolean;
}

/** Asks for hints in queries as large as GitHub has lately coped with. */
export class Hints {
  readonly cost = new HintCost();
  #api: GitHubApi;

  constructor(api: GitHubApi) {
    this.#api = api;
  }

  /** A repository that is missing from the result has to be read to find out. */
  async read(names: string[], log: Log): Promise<Map<string, Hint>> {
    const hints = new Map<string, Hint>();
    const waiting = [...names];
    const retried = new Set<string>();
    const shortfalls: Shortfall[] = [];
    let givenUp = 0;
    let failuresInARow = 0;

    const askNext = async (): Promise<void> => {
      const batch = waiting.splice(0, this.cost.querySize);
      const shortfall = await this.#ask(batch, hints);
      failuresInARow = shortfall?.names.length === batch.length ? failuresInARow + 1 : 0;
      if (!shortfall) return;
      const shrunk = shortfall.heavy && this.cost.shrinkBelow(batch.length);
      // A second try is far cheaper than reading the repositories.
      const again = shortfall.names.filter((name) => shrunk || !retried.has(name));
      for (const name of again) retried.add(name);
      waiting.push(...again);
      givenUp += shortfall.names.length - again.length;
      shortfalls.push(shortfall);
    };
    const askOn = async (): Promise<void> => {
      while (waiting.length && failuresInARow < MOST_FAILURES) await askNext();
    };

    // One alone first, so that the others can be sized by it.
    if (!this.cost.isMeasured) await askNext();
    const askers = await Promise.allSettled(Array.from({ length: QUERIES_AT_ONCE }, askOn));
    for (const asker of askers) if (asker.status === "rejected") throw asker.reason;

    const unanswered = givenUp + waiting.length;
    if (unanswered || shortfalls.some(({ heavy }) => heavy)) {
      log.warn("poll_hint_failed", {
        unanswered,
        querySize: this.cost.querySize,
        reason: shortfalls.at(-1)?.reason,
      });
    } else this.cost.grow();
    return hints;
  }

  /** Adds what one query says to `hints`. Throws only if no other query would fare better. */
  async #ask(names: string[], hints: Map<string, Hint>): Promise<Shortfall | undefined> {
    const timing: Timing = { expected: this.cost.expectedFor(names.length) };
    let reply: v.InferOutput<typeof Reply>;
    try {
      reply = (await this.#api.query(queryFor(names.length), variablesFor(names), { paced: true, timing }))
        .json(Reply);
    } catch (error) {
      if (error instanceof Unavailable) throw error;
      return { names, reason: messageOf(error), heavy: this.cost.ranOut(names.length, timing.took) };
    }

    const { no = [], other = [] } = Object.groupBy(reply.errors, ({ type }) => isANo(type) ? "no" : "other");
    const refused = new Set(no.map(({ path }) => path?.[0]));
    const open: string[] = [];
    for (const [i, name] of names.entries()) {
      const hint = reply.data[`r${i}`];
      if (hint) hints.set(name, hint);
      else if (!refused.has(`r${i}`)) open.push(name);
    }
    if (!open.length) return void this.cost.measure(names.length, timing.took);
    const heavy = other.some(({ type }) => type === "RESOURCE_LIMITS_EXCEEDED") ||
      this.cost.ranOut(names.length, timing.took);
    return { names: open, reason: other[0]?.message.slice(0, 200) ?? "GitHub answered only in part", heavy };
  }
}

/** The repository is gone or out of the token's reach, which reading it will explain. */
const isANo = (type?: string): boolean => type === "NOT_FOUND" || type === "FORBIDDEN";

function queryFor(count: number): string {
  const numbers = Array.from({ length: count }, (_, i) => i);
  const parameters = numbers.map((i) => `$o${i}: String!, $n${i}: String!`);
  const fields = numbers.map((i) => `r${i}: repository(owner: $o${i}, name: $n${i}) { ...hint }`);
  return `query (${parameters.join(", ")}) { ${fields.join(" ")} } ${FRAGMENT}`;
}

function variablesFor(names: string[]): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [i, fullName] of names.entries()) {
    const [owner, name] = fullName.split("/");
    variables[`o${i}`] = owner;
    variables[`n${i}`] = name;
  }
  return variables;
}
