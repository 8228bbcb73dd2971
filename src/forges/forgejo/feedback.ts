import * as v from "valibot";
import type { Request } from "../../history/decision.ts";
import { isoSecond } from "../../system/clock.ts";
import { endsWithMarker, type Feedback } from "../feedback.ts";
import type { Identity } from "../forge.ts";
import type { Answer } from "../http.ts";
import { readableRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { Rest } from "../rest.ts";
import { inRepo } from "./repos.ts";
import { Comment } from "./rows.ts";

/** The token may only read, the item is locked or gone, or the repository is archived. */
const FINAL = [401, 403, 404, 423];

/** An event's `anchor` is the id of its comment. */
const reactionsPath = ({ anchor, number }: Request): string =>
  typeof anchor === "number" ? `/issues/comments/${anchor}/reactions` : `/issues/${number}/reactions`;

export function forgejoFeedback(api: Rest, identify: () => Promise<Identity>): Feedback {
  async function send({ repo }: Request, method: string, path: string, body?: object): Promise<Answer> {
    const answer = await inRepo(api, repo, path, { method, body });
    if (answer.status >= 300) throw answer.failure(FINAL.includes(answer.status) ? "never" : undefined);
    return answer;
  }

  async function post(request: Request, body: string): Promise<string> {
    const answer = await send(request, "POST", `/issues/${request.number}/comments`, { body });
    return String(answer.json(v.object({ id: Id })).id);
  }

  return {
    async react(request, content) {
      await send(request, "POST", reactionsPath(request), { content });
    },
    async unreact(request, content) {
      await send(request, "DELETE", reactionsPath(request), { content });
    },
    post,
    // Its API has no reply to a line comment.
    reply: post,
    async edit(request, comment, body) {
      await send(request, "PATCH", `/issues/comments/${encodeURIComponent(comment)}`, { body });
    },
    async find(request, marker, since) {
      const answer = await send(
        request,
        "GET",
        `/issues/${request.number}/comments?since=${isoSecond(since)}`,
      );
      const own = await identify();
      const found = answer.json(readableRows(Comment))
        .find(({ user, body }) => user && own.ids.includes(user.id) && endsWithMarker(body, marker));
      return found && String(found.id);
    },
    async isLocked(request) {
      const answer = await send(request, "GET", `/issues/${request.number}`);
      return answer.json(v.object({ is_locked: v.boolean() })).is_locked;
    },
  };
}
