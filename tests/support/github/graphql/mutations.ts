import { accountOf, canSee } from "../credentials.ts";
import { obstacle } from "../rest/writes.ts";
import { TypedError } from "./connection.ts";
import type { Context } from "./nodes.ts";

const CONTENTS = { THUMBS_UP: "+1", THUMBS_DOWN: "-1" };

function reacting(change) {
  return ({ input: { subjectId, content, clientMutationId } }, { caller, view }: Context) => {
    const subject = view.world.nodes.get(subjectId);
    const item = subject?.item ?? subject;
    if (!subject?.reactions || !subject.stateIn(view) || !canSee(caller, item.repo, view)) {
      return new TypedError("NOT_FOUND", `Could not resolve to a node with the global id of '${subjectId}'.`);
    }
    const message = obstacle(caller, view, item, "reaction");
    if (message) return new TypedError("FORBIDDEN", message);
    change(subject.reactions, CONTENTS[content] ?? content.toLowerCase(), accountOf(caller, view));
    return { clientMutationId, reaction: { content } };
  };
}

export const mutations = {
  addReaction: reacting((reactions, content, by) => reactions.add(content, by)),
  removeReaction: reacting((reactions, content, by) => reactions.remove(reactions.find(content, by))),
};
