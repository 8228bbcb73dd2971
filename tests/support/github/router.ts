import type { Access } from "./credentials.ts";
import { graphqlRoutes } from "./graphql/execute.ts";
import { appRoutes } from "./rest/app.ts";
import { commentRoutes } from "./rest/comments.ts";
import { hookRoutes } from "./rest/hooks.ts";
import { browserRoutes, conversionRoutes } from "./rest/manifest.ts";
import { reactionRoutes } from "./rest/reactions.ts";
import type { Routes } from "./rest/reply.ts";
import { repoRoutes } from "./rest/repos.ts";
import { teamRoutes } from "./rest/teams.ts";
import { userRoutes } from "./rest/users.ts";

const REPO = "(?:/repos/(?<repoName>[^/]+/[^/]+)|/repositories/(?<repoId>\\d+))(?=(?<tail>.*))";
const NUMERIC = ["id", "number", "attempt", "reaction"];
const OPEN_TO_ANYONE = ["GET /users/{login}", "GET /rate_limit", ...Object.keys(conversionRoutes)];

const restRoutes = {
  ...repoRoutes,
  ...commentRoutes,
  ...reactionRoutes,
  ...teamRoutes,
  ...userRoutes,
  ...appRoutes,
  ...hookRoutes,
  ...conversionRoutes,
};
const api = compile({ ...graphqlRoutes, ...restRoutes }, false);
const rest = api.filter(({ endpoint }) => endpoint in restRoutes);
const browser = compile(browserRoutes, true);
const unprefixed = [...api, ...browser];

export const restEndpoints = Object.keys(restRoutes);

export type Match = ReturnType<typeof route>;

/** Enterprise Server has REST under `/api/v3` and GraphQL at `/api/graphql`. */
export function route(method: string, pathname: string, ghes: boolean) {
  if (!ghes) return match(unprefixed, method, pathname);
  if (pathname === "/api/graphql") return match(api, method, "/graphql");
  if (pathname.startsWith("/api/v3/")) return match(rest, method, pathname.slice("/api/v3".length));
  return match(browser, method, pathname);
}

function match(table: typeof api, method: string, path: string) {
  const line = `${method} ${path}`;
  for (const route of table) {
    const matched = route.pattern.exec(line);
    if (!matched) continue;
    const params: Record<string, string> = { ...matched.groups };
    if (params.login) params.login = decodeURIComponent(params.login);
    return { path, route, params };
  }
  return { path, route: undefined, params: {} };
}

function compile(routes: Routes, isPage: boolean) {
  return Object.entries(routes).map(([endpoint, handle]) => {
    const source = endpoint
      .replace("/repos/{repo}", REPO)
      .replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${NUMERIC.includes(name) ? "\\d+" : "[^/]+"})`);
    return { endpoint, handle, isPage, access: accessTo(endpoint), pattern: new RegExp(`^${source}$`) };
  });
}

function accessTo(endpoint: string): Access {
  if (OPEN_TO_ANYONE.includes(endpoint)) return "anyone";
  return /^\w+ \/app(\/|$)|\/installation$/.test(endpoint) ? "jwt" : "token";
}
