export const json = (body, status = 200, headers = {}) => Response.json(body, { status, headers });
export const refuse = (status, message) => json({ message }, status);
export const notFound = () => refuse(404, "not found");
export const noContent = () => new Response(null, { status: 204 });

export function pageOf({ world, query }, all) {
  const limit = Math.min(Number(query.get("limit")) || 30, world.maxPageSize);
  const page = Number(query.get("page")) || 1;
  return { rows: all.slice((page - 1) * limit, page * limit), page, more: page * limit < all.length };
}

/** Some lists are whole unless a page is named. Newer servers page those too. */
export const pageIfAsked = (request, all) =>
  request.query.has("page") || request.world.alwaysPages ? pageOf(request, all).rows : all;

export const counted = (rows, all) => json(rows, 200, { "x-total-count": all.length });

export function linked(request, all, toRow) {
  const { rows, page, more } = pageOf(request, all);
  const response = counted(rows.map(toRow), all);
  const next = new URL(request.url);
  next.searchParams.set("page", page + 1);
  if (more) response.headers.set("link", `<${next}>; rel="next"`);
  return response;
}
