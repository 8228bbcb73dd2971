// Issues, pull requests, and what is written on them.
import { counted, json, linked, notFound, pageIfAsked, refuse } from "./reply.ts";
import { commentRow, entryRow, issueRow, lineRow, pullRow, reviewRow } from "./rows.ts";

const REACTIONS = ["+1", "-1", "laugh", "hooray", "confused", "heart", "rocket", "eyes"];

const sinceOf = ({ query }) => Date.parse(query.get("since") ?? "1970");

/** Newest created first, whatever `sort` says. */
function listItems(request, repos) {
  const { query, now } = request;
  const [state, since] = [query.get("state") ?? "open", sinceOf(request)];
  const items = repos.flatMap((repo) => repo.items)
    .filter((item) => !item.deleted && item.updatedAt(now) >= since)
    .filter((item) => state === "all" || item.open === (state === "open"))
    .sort((a, b) => b.createdAt - a.createdAt || b.id - a.id);
  return linked(request, items, (item) => issueRow(item, now));
}

function entriesOf(request, items) {
  const since = sinceOf(request);
  return items.flatMap((item) => item.deleted ? [] : item.entries)
    .filter(({ showsAt, updatedAt }) => showsAt <= request.now && updatedAt >= since)
    .sort((a, b) => a.createdAt - b.createdAt || a.id - b.id);
}

function react({ world, method, body: { content }, item, entry = item }) {
  const reaction = `${world.agent.login} ${content}`;
  if (method === "DELETE") {
    entry.reactions.delete(reaction);
    return new Response();
  }
  if (!REACTIONS.includes(content)) return refuse(403, `'${content}' is not an allowed reaction`);
  const status = entry.reactions.has(reaction) ? 200 : 201;
  entry.reactions.add(reaction);
  return json({ content }, status);
}

function written(world, delivery, status) {
  world.caused.push(delivery);
  return json(commentRow(delivery.comment), status);
}

export const itemRoutes = {
  "GET /repos/issues/search"(request) {
    const { world, query } = request;
    const login = query.get("owner");
    const owner = login && world.accountNamed(login);
    if (login && !owner) return refuse(400, `user does not exist [uid: 0, name: ${login}]`);
    return listItems(request, world.visibleRepos(owner));
  },
  "GET /repos/{repo}/issues": (request) => listItems(request, [request.repo]),
  "GET /repos/{repo}/issues/comments"(request) {
    const all = entriesOf(request, request.repo.items).filter(({ type }) => type === "comment");
    return counted(pageIfAsked(request, all).map(commentRow), all);
  },
  "GET /repos/{repo}/issues/{number}": ({ item, now }) => json(issueRow(item, now)),
  "GET /repos/{repo}/issues/{number}/labels": ({ item, now }) => json(issueRow(item, now).labels),
  "GET /repos/{repo}/issues/{number}/timeline"(request) {
    // Line comments are dropped after paging.
    const rows = pageIfAsked(request, entriesOf(request, [request.item])).filter(({ type }) =>
      type !== "code"
    );
    // A mention whose comment has been deleted is `null`.
    const shown = rows.map((entry) => entry.source?.deleted ? null : entryRow(entry));
    return counted(rows.length ? shown : null, rows);
  },
  "GET /repos/{repo}/issues/{number}/comments"(request) {
    const all = entriesOf(request, [request.item]).filter(({ type }) => type === "comment");
    return counted(all.map(commentRow), all);
  },
  "POST /repos/{repo}/issues/{number}/comments": ({ world, item, body }) =>
    written(world, item.comment(body.body, { by: world.agent }), 201),
  "PATCH /repos/{repo}/issues/comments/{entry}": ({ world, entry, body }) =>
    written(world, entry.edit(body.body, { by: world.agent }), 200),
  "POST /repos/{repo}/issues/{number}/reactions": react,
  "DELETE /repos/{repo}/issues/{number}/reactions": react,
  "POST /repos/{repo}/issues/comments/{entry}/reactions": react,
  "DELETE /repos/{repo}/issues/comments/{entry}/reactions": react,

  "GET /repos/{repo}/pulls/{number}": ({ item, now }) => item.isPull ? json(pullRow(item, now)) : notFound(),
  "GET /repos/{repo}/pulls/{number}/reviews"(request) {
    // So are other people's pending reviews, which the count includes.
    const { reviews } = request.item;
    return counted(
      pageIfAsked(request, reviews).filter(({ state }) => state !== "PENDING").map(reviewRow),
      reviews,
    );
  },
  "GET /repos/{repo}/pulls/{number}/reviews/{id}"({ item, params }) {
    const review = item.reviews.find(({ id, state }) => id === Number(params.id) && state !== "PENDING");
    return review ? json(reviewRow(review)) : notFound();
  },
  "GET /repos/{repo}/pulls/{number}/reviews/{id}/comments"({ item, params }) {
    const review = item.reviews.find(({ id, state }) => id === Number(params.id) && state !== "PENDING");
    return review ? json(review.lines.toReversed().map(lineRow)) : notFound();
  },
};
