// Which repositories changed, a hundred to a request. Only a hint: the sweep reads the others in turn.
import * as v from "valibot";
import type { GitHubApi } from "../api.ts";
import { Id, Time } from "../../payload.ts";
import type { Log } from "../../../system/log.ts";
import type { Hint } from "../../polling/source.ts";

export const HINT_BATCH = 100;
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
      movedAt: { events: either, comments: either, pulls: pullRequests },
    };
  }),
);
const Hints = v.record(v.string(), v.fallback(v.nullable(RepoHint), null));

/** A repository that is missing from the result has to be read to find out. */
export async function readHints(api: GitHubApi, names: string[], log: Log): Promise<Map<string, Hint>> {
  const hints = new Map<string, Hint>();
  const batches = Array.from(
    { length: Math.ceil(names.length / HINT_BATCH) },
    (_, i) => names.slice(i * HINT_BATCH, (i + 1) * HINT_BATCH),
  );
  const results = await Promise.allSettled(batches.map(async (batch) => {
    const parameters = batch.map((_, i) => `$o${i}: String!, $n${i}: String!`);
    const fields = batch.map((_, i) => `r${i}: repository(owner: $o${i}, name: $n${i}) { ...hint }`);
    const variables = Object.fromEntries(
      batch.flatMap((fullName, i) => {
        const [owner, name] = fullName.split("/");
        return [[`o${i}`, owner], [`n${i}`, name]];
      }),
    );
    const ask = (): Promise<Record<string, Hint | null>> =>
      api.graphql(
        `query (${parameters.join(", ")}) { ${fields.join(" ")} } ${FRAGMENT}`,
        variables,
        Hints,
        true,
      );
    // A second try is far cheaper than reading a hundred repositories.
    const found = await ask().catch(ask);
    batch.forEach((name, i) => found[`r${i}`] && hints.set(name, found[`r${i}`]!));
  }));
  if (results.some(({ status }) => status === "rejected")) log.warn("poll_hint_failed");
  return hints;
}
