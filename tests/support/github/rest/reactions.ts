import { timestamp, type View } from "../model/history.ts";
import { type Reaction, REACTIONS } from "../model/reactions.ts";
import { commentOf } from "./comments.ts";
import { page } from "./paging.ts";
import { type Call, found, parseBody, Refusal, type Routes } from "./reply.ts";
import { itemOf } from "./repos.ts";
import { userRow } from "./rows.ts";
import { writer } from "./writes.ts";

/** A pull request takes the issues path. A review has none: it takes GraphQL's `addReaction`. */
export const reactionRoutes: Routes = {
  ...routesFor("/repos/{repo}/issues/{number}/reactions", itemOf),
  ...routesFor("/repos/{repo}/issues/comments/{id}/reactions", (call) => commentOf(call, "IC")),
  ...routesFor("/repos/{repo}/pulls/comments/{id}/reactions", (call) => commentOf(call, "PRRC")),
};

function routesFor(path: string, subjectOf: (call: Call) => unknown): Routes {
  return {
    [`GET ${path}`]: (call) => {
      const wanted = call.query.get("content");
      const reactions = subjectOf(call).reactions.all.filter(({ content }) =>
        content === (wanted ?? content)
      );
      const { headers, render } = page(call, reactions, reactionRow);
      return { headers, json: render() };
    },
    [`POST ${path}`]: (call) => {
      const subject = subjectOf(call);
      const by = writer(call, subject.item ?? subject, "reaction");
      const { content } = parseBody(call);
      if (!REACTIONS.includes(content)) throw new Refusal(422, "Validation Failed");
      const status = subject.reactions.find(content, by) ? 200 : 201;
      return { status, json: reactionRow(subject.reactions.add(content, by), call.view) };
    },
    [`DELETE ${path}/{reaction}`]: (call) => {
      const subject = subjectOf(call);
      const by = writer(call, subject.item ?? subject, "reaction");
      const reaction = found(subject.reactions.all.find(({ id }) => id === Number(call.params.reaction)));
      if (reaction.by !== by) throw new Refusal(403, "Must have admin rights to Repository.");
      subject.reactions.remove(reaction);
      return { status: 204 };
    },
  };
}

function reactionRow({ id, by, content, createdAt }: Reaction, view: View) {
  return { id, node_id: `REA_${id}`, user: userRow(by, view), content, created_at: timestamp(createdAt) };
}
