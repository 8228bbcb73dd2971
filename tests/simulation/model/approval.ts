// A job carries what its act saw, or what writers alone have made of that since.
import { approvalsEnding } from "./doors.ts";
import { accessFor, apart, changesTo, editsOf } from "./past.ts";

/** The parts of `job` that `request` did not approve. `request` is `act`, or an edit of it. */
export function* unapproved({ target, trigger }, act, { request, rule }, story) {
  const isTrusted = ({ by }) =>
    by === act.by || by === story.credential || rule.on.bots?.includes(by.login) ||
    accessFor(by, request, story) !== "never";
  const isApproved = (value, seen, changes, valueOf, trusts = isTrusted) => {
    const since = changes.filter(({ n }) => n > request.n);
    const last = since.findIndex((change) => valueOf(change) === value);
    return value === seen || (last >= 0 && since.slice(0, last + 1).every(trusts));
  };
  // What an App adds to a writer's own item is theirs.
  const mayEdit = (change) =>
    isTrusted(change) || (change.by.bot && isTrusted({ by: act.item.author })) ||
    (story.hidesBodyEdits && change.kind === "edited" && apart(change, request) === 0);

  const parts = [["title", target.title.replace(/^Draft: /, ""), mayEdit], ["body", target.body, mayEdit]];
  if (act.item.isPull) parts.push(["sha", target.head?.sha, isTrusted]);
  for (const [part, value, trusts] of parts) {
    const changes = changesTo(act.item, part);
    // Times are whole seconds, so it may be wound back past a change that its writer may not have seen.
    const isTied = changes.some((change) =>
      part === "sha" && change.n < request.n && apart(change, request) === 0 &&
      act.item.acts.findLast(({ n }) => n < change.n).state.sha === value
    );
    const cameWithApproval = approvalsEnding(act, story).some(({ state }) => state[part] === value);
    if (
      !isTied && !cameWithApproval &&
      !isApproved(value, request.state[part], changes, ({ state }) => state[part], trusts)
    ) {
      yield `unapproved ${part}`;
    }
  }

  if (act.kind === "commented") {
    const { body } = trigger.comment;
    if (!isApproved(body, request.text, editsOf(act), ({ text }) => text)) yield "unapproved comment";
  } else if (act.kind === "review_submitted") {
    const { body, comments = [] } = trigger.review;
    const lines = (some) => JSON.stringify(some.map(({ path, body }) => [path, body]));
    if ((body || null) !== act.text || lines(comments) !== lines(act.lines)) yield "unapproved review";
  }
}
