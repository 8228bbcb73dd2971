import * as v from "valibot";
import type { Request } from "../../history/decision.ts";
import { type Clock, isoSecond } from "../../system/clock.ts";
import { endsWithMarker, type Feedback, type Reaction } from "../feedback.ts";
import { ForgeError, READ_LAG } from "../forge.ts";
import { unlessStatus } from "../http.ts";
import { readableRows } from "../odd-rows.ts";
import { Id } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import type { Anchor } from "./clues.ts";
import { Comment, User } from "./rows.ts";
import { Writer } from "./writer.ts";

const Reactions = readableRows(v.object({ id: Id, user: User }));
const LineComment = v.object({ id: Id, in_reply_to_id: v.nullish(Id) });
const Lockable = v.object({ locked: v.boolean() });
const Changed = v.object({ changed: v.nullable(v.object({})) });

const issues = ({ repo }: Request): string => `/repositories/${repo.id}/issues`;
const pulls = ({ repo }: Request): string => `/repositories/${repo.id}/pulls`;
const anchorOf = ({ anchor }: Request): Anchor => anchor as Anchor | undefined ?? {};

function reactionsPath(request: Request): string {
  const { comment, lineComment } = anchorOf(request);
  if (lineComment) return `${pulls(request)}/comments/${lineComment}/reactions`;
  if (comment) return `${issues(request)}/comments/${comment}/reactions`;
  // A pull request takes this path too.
  return `${issues(request)}/${request.number}/reactions`;
}

export class GitHubFeedback implements Feedback {
  #apiFor: (request: Request) => Promise<GitHubApi>;
  #clock: Clock;
  #writers = new Map<GitHubApi, Writer>();

  constructor(apiFor: (request: Request) => Promise<GitHubApi>, clock: Clock) {
    this.#apiFor = apiFor;
    this.#clock = clock;
  }

  async react(request: Request, reaction: Reaction): Promise<void> {
    const writer = await this.#writerFor(request);
    const { review } = anchorOf(request);
    if (review) await onReview(writer, "addReaction", review, reaction);
    else await writer.write("POST", reactionsPath(request), { content: reaction });
  }

  async unreact(request: Request, reaction: Reaction): Promise<void> {
    const writer = await this.#writerFor(request);
    const { review } = anchorOf(request);
    if (review) return await onReview(writer, "removeReaction", review, reaction);
    const path = reactionsPath(request);
    const [own] = await writer.listOwn(`${path}?content=${reaction}&per_page=100`, Reactions);
    if (own) await writer.write("DELETE", `${path}/${own.id}`);
  }

  async post(request: Request, text: string): Promise<string> {
    const writer = await this.#writerFor(request);
    const answer = await writer.write("POST", `${issues(request)}/${request.number}/comments`, {
      body: text,
    });
    return String(answer.json(Comment).id);
  }

  async reply(request: Request, text: string): Promise<string> {
    const { lineComment } = anchorOf(request);
    // The thread may be deleted, and the account's own pending review rules out a reply.
    const id = lineComment && await unlessStatus(this.#replyTo(lineComment, request, text), 404, 422);
    return id || await this.post(request, text);
  }

  async #replyTo(lineComment: number, request: Request, body: string): Promise<string> {
    const writer = await this.#writerFor(request);
    // Only a thread's first comment takes replies.
    const asked = await writer.read(`${pulls(request)}/comments/${lineComment}`, LineComment);
    const path = `${pulls(request)}/${request.number}/comments/${asked.in_reply_to_id ?? asked.id}/replies`;
    return String((await writer.write("POST", path, { body })).json(Comment).id);
  }

  async edit(request: Request, comment: string, text: string): Promise<void> {
    const writer = await this.#writerFor(request);
    await writer.write("PATCH", `${issues(request)}/comments/${comment}`, { body: text });
  }

  async find(request: Request, marker: string, since: number): Promise<string | undefined> {
    const writer = await this.#writerFor(request);
    // Clocks differ, and the marker decides, so it is safe to look further back.
    const from = isoSecond(Math.min(since, writer.api.limits.onForge(since)) - READ_LAG);
    for (const list of anchorOf(request).lineComment ? [pulls, issues] : [issues]) {
      // Full pages of line comments can time out.
      const path = `${list(request)}/${request.number}/comments?since=${from}&per_page=${
        list === pulls ? 50 : 100
      }`;
      const own = (await writer.listOwn(path, readableRows(Comment))).find(({ body }) =>
        endsWithMarker(body, marker)
      );
      if (own) return String(own.id);
    }
  }

  async isLocked(request: Request): Promise<boolean> {
    const writer = await this.#writerFor(request);
    return (await writer.read(`${issues(request)}/${request.number}`, Lockable)).locked;
  }

  async #writerFor(request: Request): Promise<Writer> {
    return this.#writers.getOrInsertComputed(
      await this.#apiFor(request),
      (api) => new Writer(api, this.#clock),
    );
  }
}

/** A review takes reactions only through GraphQL. */
async function onReview(writer: Writer, change: string, id: string, reaction: Reaction): Promise<void> {
  const mutation = `mutation ($id: ID!, $content: ReactionContent!) {
    changed: ${change}(input: { subjectId: $id, content: $content }) { clientMutationId }
  }`;
  const { changed } = await writer.mutate(mutation, { id, content: reaction.toUpperCase() }, Changed);
  if (!changed) throw new ForgeError("GitHub does not show the review", "missing", 404);
}
