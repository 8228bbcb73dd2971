// The comments and review threads that the agent is told.
import type { Discussion, Remark, ReviewThread } from "../../forges/code-host.ts";
import type { Actor } from "../../gate/event.ts";
import { plural } from "../../system/text.ts";
import { withoutInvisible } from "../../gate/hidden/characters.ts";
import { visibleMarkdown } from "../../gate/hidden/markdown.ts";
import { commentKindOf } from "./own-comments.ts";
import { cutInMiddle, newestThatFit, type Quoter } from "./quoting.ts";
import type { Task } from "./task.ts";
import { type IsWriter, Trust } from "./trust.ts";

/** In characters. */
const ROOM = {
  comment: 8_000,
  hunk: 3_000,
  comments: 30_000,
  threads: 20_000,
  askedThreads: 30_000,
  replies: 12_000,
  spacing: 1_000,
};

export interface Conversation {
  task: Task;
  approvedAt: number;
  discussion: Discussion;
  hasWrite(actor: Actor): Promise<boolean>;
}

/** Markdown sections, the last of which says what was left out. */
export async function conversationSections(conversation: Conversation, quoter: Quoter): Promise<string[]> {
  const { task, approvedAt, discussion, hasWrite } = conversation;
  const isRequest = (remark: Remark): boolean => isPartOfRequest(remark, task, approvedAt);
  const holdsRequest = ({ remarks }: ReviewThread): boolean => remarks.some(isRequest);
  // A thread that has nothing but the request may still be needed for its hunk.
  const asked = discussion.threads.filter(holdsRequest);
  const open = discussion.threads.filter((thread) => !thread.isResolved && !holdsRequest(thread));
  const comments = discussion.remarks.filter((remark) =>
    !isRequest(remark) && commentKindOf(remark.body) !== "status"
  );

  const remarksIn = (threads: ReviewThread[]): Remark[] => threads.flatMap(({ remarks }) => remarks);
  const mostNeededFirst = [...remarksIn(open), ...comments, ...remarksIn(asked)].reverse();
  const trust = await Trust.lookUp(
    mostNeededFirst.filter((remark) => !isRequest(remark)),
    approvedAt,
    hasWrite,
  );
  const writer = new ConversationWriter(task, quoter, trust, isRequest);

  const sections = [
    section("The review threads of the request", writer.threads(asked, ROOM.askedThreads)),
    section("Unresolved review threads", writer.threads(open, ROOM.threads)),
    section("Comments, oldest first", writer.remarks(comments, ROOM.comments)),
  ];
  const { unapproved, remarks, threads } = writer.leftOut;
  const omissions = [
    unapproved &&
    `- ${plural(unapproved, "comment")} written or edited after the request, and not known to be a writer's.`,
    remarks && `- ${plural(remarks, "older comment")}, for lack of room.`,
    threads && `- ${plural(threads, "older review thread")}, for lack of room.`,
    discussion.isCut && "- The oldest part of the discussion, which is too long to read whole.",
  ];
  return [...sections, section("Left out", [omissions.filter(Boolean).join("\n")])];
}

export function section(heading: string, parts: (string | undefined)[]): string {
  return parts.some(Boolean) ? [`## ${heading}`, ...parts].filter(Boolean).join("\n\n") : "";
}

/** A job names a review's parts by id, but has only the text and the time of a comment. */
function isPartOfRequest(
  { id, author, body, at, edited, reviewState }: Remark,
  { trigger }: Task,
  approvedAt: number,
): boolean {
  const { sender, review, comment } = trigger;
  if (!author || String(author.id) !== String(sender?.id)) return false;
  if (review?.comments?.some((line) => String(line.id) === id) && !reviewState) return true;
  if (review) return body === review.body;
  return !!comment && (body === comment.body || (!!edited && at === approvedAt));
}

class ConversationWriter {
  readonly leftOut = { unapproved: 0, remarks: 0, threads: 0 };
  #task: Task;
  #quoter: Quoter;
  #trust: Trust;
  #isRequest: (remark: Remark) => boolean;

  constructor(task: Task, quoter: Quoter, trust: Trust, isRequest: (remark: Remark) => boolean) {
    this.#task = task;
    this.#quoter = quoter;
    this.#trust = trust;
    this.#isRequest = isRequest;
  }

  remarks(remarks: Remark[], room: number): string[] {
    const { texts, leftOut } = newestThatFit(this.#admitted(remarks), room, (remark) => this.#remark(remark));
    this.leftOut.remarks += leftOut;
    return texts;
  }

  threads(threads: ReviewThread[], room: number): string[] {
    const { texts, leftOut } = newestThatFit(threads, room, (thread) => this.#thread(thread, room));
    this.leftOut.threads += leftOut;
    return texts;
  }

  #admitted(remarks: Remark[]): Remark[] {
    const admitted = remarks.filter((remark) =>
      this.#isRequest(remark) || this.#trust.stoodAtApproval(remark) || this.#isWriter(remark) === "yes"
    );
    this.leftOut.unapproved += remarks.length - admitted.length;
    return admitted;
  }

  /** An agent's answer is posted by an account with write access, but anyone may have steered it. */
  #isWriter(remark: Remark): IsWriter {
    return commentKindOf(remark.body) === "answer" ? "no" : this.#trust.isByWriter(remark);
  }

  /** The comment that opens a thread is what the others answer, so it is kept however long the thread is. */
  #thread({ path, line, side, hunk, isResolved, remarks }: ReviewThread, room: number): string {
    const [opening, ...replies] = this.#admitted(remarks);
    if (!opening) return "";
    const place = { kind: "diff", path, line, side, resolved: isResolved ? "yes" : undefined };
    // A hunk ends at the line that the thread is about.
    const diff = withoutInvisible(hunk ?? "").slice(-ROOM.hunk).toWellFormed();
    const start = ["### A thread", this.#quoter.quote(place, diff), this.#remark(opening)].join("\n\n");
    const requestAt = replies.findLastIndex(this.#isRequest);
    // What the request answers comes before what was said after it.
    const [before, after] = [replies.slice(0, requestAt + 1), replies.slice(requestAt + 1)];
    const earlier = this.remarks(before, ROOM.replies);
    const left = room - start.length - earlier.join("\n\n").length - ROOM.spacing;
    return [start, ...earlier, ...this.remarks(after, Math.min(left, ROOM.replies))].join("\n\n");
  }

  #remark(remark: Remark): string {
    if (this.#isRequest(remark)) return "(The request was made here. Its words are under “The request”.)";
    const text = cutInMiddle(visibleMarkdown(remark.body, this.#task.kind), ROOM.comment);
    const kind = commentKindOf(remark.body) === "answer"
      ? "earlier answer"
      : remark.reviewState
      ? "review"
      : "comment";
    return text && this.#quoter.quote({
      kind,
      state: remark.reviewState,
      author: remark.author?.login ?? "a deleted account",
      writer: this.#isWriter(remark),
      when: this.#trust.stoodAtApproval(remark) ? undefined : "after the request",
    }, text);
  }
}
