import { timestamp } from "../model/history.ts";
import { parseBody, type Routes } from "../rest/reply.ts";
import { TypedError } from "./connection.ts";
import { root } from "./nodes.ts";

const DOCUMENTS_KEPT = 2000;

const documents = new Map();
let loading;

/** Loads GitHub's published schema, once per process. The first query does so if nothing else has. */
export function loadSchema() {
  return loading ??= Promise.all([import("graphql"), import("@octokit/graphql-schema")]).then(
    ([graphql, published]) => ({
      graphql,
      schema: graphql.buildClientSchema(published.schema.json, { assumeValid: true }),
    }),
  );
}

export const graphqlRoutes: Routes = {
  "POST /graphql": async (call) => {
    const { github: { limits }, view, caller } = call;
    const { query, variables: variableValues, operationName } = parseBody(call);
    const { graphql, schema } = await loadSchema();
    const { document, errors } = compile(query, graphql, schema);
    if (errors.length > 0) return { json: { errors } };

    const context = { view, caller, connections: 0 };
    // GitHub prices the most that a query could fetch. This prices what it did fetch.
    const cost = () => Math.max(1, Math.round(context.connections / 100));
    const rateLimit = () => {
      const quota = limits.quota(caller.key, "graphql");
      return { ...quota, cost, resetAt: timestamp(quota.reset * 1000) };
    };
    let repos = 0;
    const repository = (args, context) =>
      ++repos > limits.reposPerQuery
        ? new TypedError("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        : root.repository(args, context);
    const rootValue = { ...root, rateLimit, repository };
    const request = { schema, document, rootValue, contextValue: context, variableValues, operationName };
    const result = graphql.executeSync(request);
    limits.charge(caller.key, "graphql", cost());
    const typed = result.errors?.map((error) => ({ type: error.originalError?.type, ...error.toJSON() }));
    return { json: { data: result.data, errors: typed } };
  },
};

function compile(query: string, graphql, schema) {
  if (!documents.has(query)) {
    if (documents.size >= DOCUMENTS_KEPT) documents.clear();
    try {
      const document = graphql.parse(query);
      documents.set(query, { document, errors: graphql.validate(schema, document) });
    } catch (error) {
      documents.set(query, { errors: [{ message: error.message }] });
    }
  }
  return documents.get(query);
}
