// Azure takes reactions on comments only: six kinds on a work item's, and a like on a pull request's.
import * as v from "valibot";
import type { Request } from "../../history/decision.ts";
import { endsWithMarker, type Feedback, type Reaction } from "../feedback.ts";
import { unlessStatus } from "../http.ts";
import { readableRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { coordinatesOf, pullPath, versioned } from "./api.ts";
import { type Anchor, listOf, MaybePerson } from "./rows.ts";

const REACTIONS: Record<Reaction, string> = { eyes: "like", rocket: "hooray", confused: "confused" };
const COMMENTS_VERSION = { "api-version": "6.0-preview.3" };
const REACTIONS_VERSION = { "api-version": "6.0-preview.1" };

const Comments = v.object({
  comments: readableRows(v.object({ id: Id, text: v.string(), createdBy: MaybePerson })),
});
const Threads = listOf(v.object({
  id: Id,
  comments: v.nullish(
    readableRows(v.object({ content: v.nullish(v.string(), ""), author: MaybePerson })),
    [],
  ),
}));

const escaped = (text: string): string => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);

/**
 * A work item's comments are HTML, and lose HTML comments, so the marker becomes small print. What follows the
 * opening quote is shown as it was written.
 */
function asHtml(markdown: string): string {
  const lines = markdown.split("\n");
  const marker = /^<!-- (.*) -->$/.exec(lines[lines.length - 1])?.[1];
  if (marker) lines.pop();
  const quoteEnd = lines.findIndex((line) => !line.startsWith(">"));
  const rest = quoteEnd < 0 ? "" : lines.splice(quoteEnd).join("\n").trim();
  return [
    ...lines.map(quoteAsHtml),
    rest && `<pre>${escaped(rest)}</pre>`,
    marker ? `<div><small>${escaped(marker)}</small></div>` : "",
  ].join("");
}

function quoteAsHtml(line: string): string {
  const [, words = "", link] = /^> ?(.*?)(?:<(https?:[^\s<>"]*)>)?$/.exec(line) ?? [];
  const html = escaped(words).replace(/`([^`]+)`/g, "<code>$1</code>").replace(
    /\*\*(\w[^*]*)\*\*/g,
    "<b>$1</b>",
  );
  const anchor = link ? `<a href="${escaped(link)}">${escaped(link)}</a>` : "";
  return html && `<blockquote>${html}${anchor}</blockquote>`;
}

/** An agent's words may come before the small print, but hold no tag. */
const smallPrintOf = (html: string): string => html.slice(html.lastIndexOf("<small"));

/** `self` is the id of the token's account. */
export function azureFeedback(api: Rest, self: string): Feedback {
  const [workItems, pulls] = [onWorkItems(api, self), onPulls(api, self)];
  const on = ({ type }: Request): OnItems => type === "issue" ? workItems : pulls;
  return {
    react: (request, reaction) => on(request).react(request, reaction),
    unreact: (request, reaction) => on(request).unreact(request, reaction),
    post: (request, text) => on(request).post(request, text),
    reply: (request, text) => on(request).reply(request, text),
    edit: (request, comment, text) => on(request).edit(request, comment, text),
    find: (request, marker, since) => on(request).find(request, marker, since),
    isLocked: () => Promise.resolve(false),
  };
}

type OnItems = Omit<Feedback, "isLocked">;

function onWorkItems(api: Rest, self: string): OnItems {
  const commentsOf = (request: Request): string =>
    `/${coordinatesOf(request).projectId}/_apis/wit/workItems/${request.number}/comments`;
  const reacting = (method: string): Feedback["react"] => async (request, reaction) => {
    const anchor = request.anchor as Anchor | undefined;
    if (!anchor) return;
    const path = `${commentsOf(request)}/${anchor.comment}/reactions/${REACTIONS[reaction]}`;
    await api.change(method, versioned(path, REACTIONS_VERSION));
  };
  const post: Feedback["post"] = (request, text) =>
    api.create(versioned(commentsOf(request), COMMENTS_VERSION), { text: asHtml(text) });
  return {
    react: reacting("PUT"),
    unreact: reacting("DELETE"),
    post,
    reply: post,
    edit(request, comment, text) {
      const path = versioned(`${commentsOf(request)}/${comment}`, COMMENTS_VERSION);
      return api.change("PATCH", path, { text: asHtml(text) });
    },
    async find(request, marker) {
      const newest = versioned(commentsOf(request), { ...COMMENTS_VERSION, order: "desc", $top: "200" });
      const { comments } = await api.json(newest, Comments);
      return comments.find(({ text, createdBy }) =>
        createdBy?.id === self && smallPrintOf(text).includes(marker)
      )?.id
        .toString();
    },
  };
}

function onPulls(api: Rest, self: string): OnItems {
  const threadsOf = (request: Request): string => `${pullPath(request, request.number)}/threads`;
  const post: Feedback["post"] = (request, content) => {
    // An open thread would block the merge under a policy on comments.
    const thread = { status: "closed", comments: [{ content, commentType: "text" }] };
    return api.create(versioned(threadsOf(request)), thread);
  };
  return {
    async react(request, reaction) {
      const anchor = request.anchor as Anchor | undefined;
      if (!anchor || reaction !== "eyes") return;
      const comment = `${threadsOf(request)}/${anchor.thread}/comments/${anchor.comment}`;
      await api.change("POST", versioned(`${comment}/likes`));
    },
    // With nothing to put in its place, the like stays.
    unreact: () => Promise.resolve(),
    post,
    async reply(request, content) {
      const anchor = request.anchor as Anchor | undefined;
      if (!anchor) return await post(request, content);
      const path = versioned(`${threadsOf(request)}/${anchor.thread}/comments`);
      const comment = { content, commentType: "text", parentCommentId: anchor.comment };
      return await unlessStatus(api.create(path, comment), 400, 404) ?? await post(request, content);
    },
    edit: (request, thread, content) =>
      api.change("PATCH", versioned(`${threadsOf(request)}/${thread}/comments/1`), { content }),
    async find(request, marker) {
      const threads = await api.json(versioned(threadsOf(request)), Threads);
      const own = threads.find(({ comments }) =>
        comments.some(({ author, content }) => author?.id === self && endsWithMarker(content, marker))
      );
      return own?.id.toString();
    },
  };
}
