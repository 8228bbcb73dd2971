import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import type { Request } from "../../history/decision.ts";
import type { Feedback } from "../feedback.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { itemPath, Note, User } from "./rows.ts";
import type { Anchor } from "./timeline/events.ts";

const Awards = v.array(v.object({ id: Id, name: v.string(), user: User }));

/** GitLab runs a line that opens with a slash as a quick action. An escaped slash reads the same. */
const inert = (text: string): string => text.replace(/^(\s*)\//gm, "$1\\/");

const notesOf = (request: Request): string => `${itemPath(request.repo.id, request)}/notes`;

function awardsOf(request: Request): string {
  const anchor = request.anchor as Anchor | undefined;
  return `${anchor ? `${notesOf(request)}/${anchor.note}` : itemPath(request.repo.id, request)}/award_emoji`;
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

  post: (request, text) => api.create(notesOf(request), { body: inert(text) }),

  edit: (request, comment, text) =>
    api.change("PUT", `${notesOf(request)}/${comment}`, { body: inert(text) }),

  async find(request, marker, since) {
    for await (const { rows } of api.pages(`${notesOf(request)}?sort=desc&per_page=100`, v.array(Note))) {
      const recent = rows.filter(({ created_at }) => created_at >= since);
      const own = recent.find(({ author, body }) => author?.id === self && body.includes(marker));
      if (own || recent.length < rows.length) return own && String(own.id);
    }
  },
});
