import { listComments, listLineComments } from "../model/lists.ts";
import { page } from "./paging.ts";
import { type Call, found, parseBody, Refusal, type Routes } from "./reply.ts";
import { itemOf, pullOf, requireIssues, sinceOf } from "./repos.ts";
import { commentRow, lineCommentRow } from "./rows.ts";
import { writer } from "./writes.ts";

const LONGEST_BODY = 65_536;

export const commentRoutes: Routes = {
  "GET /repos/{repo}/issues/comments": (call) => {
    requireIssues(call);
    return page(call, listComments(call.repo, call.view, filterOf(call)), commentRow, call.github.feedReach);
  },

  "GET /repos/{repo}/issues/comments/{id}": (call) => ({
    json: commentRow(commentOf(call, "IC"), call.view),
  }),

  "GET /repos/{repo}/issues/{number}/comments": (call) => {
    const item = itemOf(call);
    const comments = listComments(call.repo, call.view, {
      since: sinceOf(call),
      byUpdate: false,
      descending: false,
    });
    return page(call, comments.filter((comment) => comment.item === item), commentRow);
  },

  "POST /repos/{repo}/issues/{number}/comments": (call) => {
    const item = itemOf(call);
    const by = writer(call, item, "comment");
    return { status: 201, json: caused(call, item.comment(bodyOf(call), { by })) };
  },

  "PATCH /repos/{repo}/issues/comments/{id}": (call) => {
    const comment = commentOf(call, "IC");
    const by = writer(call, comment.item, "comment");
    return { json: caused(call, comment.edit(bodyOf(call), { by })) };
  },

  "GET /repos/{repo}/pulls/comments": (call) => {
    const { repo, view, github } = call;
    found(repo.history.in(view)!.hasPulls);
    return page(call, listLineComments(repo, view, filterOf(call)), lineCommentRow, github.feedReach);
  },

  "GET /repos/{repo}/pulls/comments/{id}": (call) => ({
    json: lineCommentRow(commentOf(call, "PRRC"), call.view),
  }),

  /** A reply is a review of its own, without a summary. */
  "POST /repos/{repo}/pulls/{number}/comments/{id}/replies": (call) => {
    const [pull, replyTo] = [pullOf(call), commentOf(call, "PRRC")];
    const by = writer(call, pull, "comment");
    const isDrafting = pull.reviews.some(({ author, history }) =>
      author === by && history.latest.state === "pending"
    );
    if (replyTo.replyTo || isDrafting) throw new Refusal(422, "Validation Failed");
    const submitted = pull.commentOnLine(bodyOf(call), { by, replyTo });
    call.github.caused.push(submitted, ...submitted.lineComments);
    return { status: 201, json: lineCommentRow(submitted.review.comments[0], call.github.snapshot()) };
  },

  "GET /repos/{repo}/pulls/{number}/comments": (call) => {
    const { repo, view, query, github } = call;
    const pull = pullOf(call);
    if (github.quirks.bigCommentPagesFail && Number(query.get("per_page")) > 50) {
      throw new Refusal(502, "Server Error");
    }
    const comments = listLineComments(repo, view, filterOf(call));
    return page(call, comments.filter((comment) => comment.item === pull), lineCommentRow);
  },
};

/** `prefix` is that of its node id. */
export function commentOf({ repo, view, params }: Call, prefix: "IC" | "PRRC") {
  const comment = view.world.nodes.get(`${prefix}_${params.id}`);
  found(comment?.item.repo === repo && comment.stateIn(view));
  return comment;
}

/** `direction` is ignored without `sort`. */
function filterOf(call: Call) {
  const { query } = call;
  const descending = query.has("sort") && query.get("direction") === "desc";
  return { since: sinceOf(call), byUpdate: query.get("sort") === "updated", descending };
}

function bodyOf(call: Call) {
  const { body } = parseBody(call);
  if (!body?.trim() || body.length > LONGEST_BODY) throw new Refusal(422, "Validation Failed");
  return body;
}

function caused({ github }: Call, delivery) {
  github.caused.push(delivery);
  return commentRow(delivery.comment, github.snapshot());
}
