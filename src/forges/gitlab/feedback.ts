import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import type { Request } from "../../history/decision.ts";
import { endsWithMarker, type Feedback } from "../feedback.ts";
import { piecesOf } from "../harmless-code.ts";
import { unlessStatus } from "../http.ts";
import { eachRow, readableRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { itemPath, Note, User } from "./rows.ts";
import type { Anchor } from "./timeline/events.ts";

const Awards = readableRows(v.object({ id: Id, name: v.string(), user: User }));
const Discussions = readableRows(
  v.object({ id: v.string(), individual_note: v.boolean(), notes: readableRows(v.object({ id: Id })) }),
);
const Lockable = v.object({ discussion_locked: v.nullish(v.boolean()) });

/** GitLab runs a line that opens with a slash as a quick action, except in code. An escaped slash reads the same. */
const escapeQuickActions = (markdown: string): string =>
  piecesOf(markdown).map(({ type, text }, i, pieces) => {
    const slashes = pieces[i - 1]?.type === "span" ? /(?<=\n)\//g : /^\//gm;
    return type === "prose" ? text.replace(slashes, "\\/") : text;
  }).join("");

const notesOf = (request: Request): string => `${itemPath(request.repo.id, request)}/notes`;

function awardsOf(request: Request): string {
  const anchor = request.anchor as Anchor | undefined;
  return `${anchor ? `${notesOf(request)}/${anchor.note}` : itemPath(request.repo.id, request)}/award_emoji`;
}

/** The path of the thread that holds the request's note. A reply to a lone comment would make it a thread to resolve. */
async function threadOf(api: Rest, request: Request): Promise<string | undefined> {
  const anchor = request.anchor as Anchor | undefined;
  if (!anchor) return undefined;
  const path = `${itemPath(request.repo.id, request)}/discussions`;
  for await (const { rows } of api.pages(`${path}?per_page=100`, Discussions)) {
    const thread = rows.find(({ notes }) => notes.some(({ id }) => id === anchor.note));
    if (thread) return thread.individual_note ? undefined : `${path}/${encodeURIComponent(thread.id)}`;
  }
}

/** `self` is the id of the token's account. */
export const gitlabFeedback = (api: Rest, self: Actor["id"]): Feedback => ({
  async react(request, name) {
    const answer = await api.write("POST", awardsOf(request), { name });
    // Every failure is a 404, and only the message tells a repeat from the rest.
    const isRepeat = answer.status === 404 && /already been taken/.test(answer.message);
    if (answer.status >= 300 && !isRepeat) throw answer.failure();
  },

  async unreact(request, reaction) {
    const awards = await api.list(`${awardsOf(request)}?per_page=100`, Awards);
    const own = awards.find(({ name, user }) => name === reaction && user.id === self);
    if (own) await api.change("DELETE", `${awardsOf(request)}/${own.id}`);
  },

  post: (request, text) => api.create(notesOf(request), { body: escapeQuickActions(text) }),

  async reply(request, text) {
    const note = { body: escapeQuickActions(text) };
    const thread = await threadOf(api, request);
    const id = thread && await unlessStatus(api.create(`${thread}/notes`, note), 400, 404);
    return id ?? await api.create(notesOf(request), note);
  },

  edit: (request, comment, text) =>
    api.change("PUT", `${notesOf(request)}/${comment}`, { body: escapeQuickActions(text) }),

  async find(request, marker, since) {
    for await (const { rows } of api.pages(`${notesOf(request)}?sort=desc&per_page=100`, eachRow(Note))) {
      const recent = rows.filter(({ created_at }) => created_at >= since);
      const own = recent.find(({ author, body }) => author?.id === self && endsWithMarker(body, marker));
      if (own || recent.length < rows.length) return own && String(own.id);
    }
  },

  isLocked: async (request) =>
    !!(await api.json(itemPath(request.repo.id, request), Lockable)).discussion_locked,
});
