import { accountRoutes } from "./account-routes.ts";
import { codeRoutes } from "./code-routes.ts";
import { itemRoutes } from "./item-routes.ts";
import { json, notFound, refuse } from "./reply.ts";

const PATTERNS = { repo: "[^/]+/[^/]+", login: "[^/]+" };

const ROUTES = Object.entries({ ...itemRoutes, ...accountRoutes, ...codeRoutes }).map(
  ([endpoint, handle]) => {
    const source = endpoint.replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${PATTERNS[name] ?? "\\d+"})`);
    return { endpoint, handle, pattern: new RegExp(`^${source}$`) };
  },
);

/** The `endpoint`'s name, and the function that answers a request for it. */
export function route(method, path) {
  const line = `${method} ${path}`;
  const found = ROUTES.find(({ pattern }) => pattern.test(line));
  if (!found) return { endpoint: line, answer: notFound };
  const params = { ...found.pattern.exec(line).groups };
  if (params.login) params.login = decodeURIComponent(params.login);
  return { endpoint: found.endpoint, answer: (request) => answer(found, { ...request, params }) };
}

function scopeOf(endpoint) {
  if (/\/(issues|labels)\b/.test(endpoint)) return "issue";
  if (/ \/(orgs|teams)\b/.test(endpoint)) return "organization";
  return / \/users?\b/.test(endpoint) ? "user" : "repository";
}

function answer({ endpoint, handle }, request) {
  const { world, method, params, url } = request;
  const scope = scopeOf(endpoint);
  const needed = `${method === "GET" ? "read" : "write"}:${scope}`;
  if (![needed, `write:${scope}`, "all"].some((one) => world.scopes.includes(one))) {
    return refuse(403, `token does not have at least one of required scope(s), required=[${needed}]`);
  }
  if (!params.repo) return handle(request);

  const repo = world.repoNames.get(params.repo.toLowerCase());
  if (!world.canSee(repo)) return notFound();
  if (repo.fullName.toLowerCase() !== params.repo.toLowerCase()) {
    const location = url.pathname.replace(params.repo, repo.fullName) + url.search;
    return new Response(null, { status: 301, headers: { location } });
  }
  const item = repo.items[params.number - 1];
  if (params.number && (!item || item.deleted)) {
    return endpoint.endsWith("/timeline") ? json({ message: "" }, 500) : notFound();
  }
  const entry = world.entries.get(Number(params.entry));
  if (params.entry && entry?.item.repo !== repo) return notFound();
  return handle({ ...request, repo, item, entry });
}
