// What people do to an item. Each move acts on the simulated forge, and records that with `act`.
import { writes } from "./people.ts";

export const LABELS = ["agent", "agent", "agent", "ready", "ready", "wip", "docs"];

const ANY_ITEM = {
  label: 9,
  comment: 5,
  edit: 2,
  retitle: 1,
  toggle: 1.2,
  toggleOwn: 0.8,
  tidy: 0.7,
  reword: 2,
};
const ISSUE = { ...ANY_ITEM, assign: 3, remove: 0.2 };
const PULL = {
  ...ANY_ITEM,
  label: 5,
  push: 5,
  review: 4,
  requestReview: 2,
  toggleDraft: 2,
  draftReview: 1,
  merge: 0.4,
  dismiss: 0.4,
};

/** The weights of the moves that are open to an item. */
export function movesOn({ source, isPull, merged }) {
  if (!source.state.open) {
    return { toggle: merged ? 0 : 1.5, toggleOwn: merged ? 0 : 1.5, comment: 1, label: 1 };
  }
  return isPull ? PULL : ISSUE;
}

/** Each takes a scene: the `item` and its `source`, the `person`, and the story's `dice`, `can`, `remark` and `act`. */
export const MOVES = {
  label({ source, by, dice, act }) {
    const label = dice.pick(LABELS);
    const verb = source.hasLabel(label) ? "unlabel" : "label";
    act(`${verb}ed`, source[verb](label, { by }), { label });
  },

  comment({ source, by, remark, act }) {
    const said = remark();
    act("commented", source.comment(said.text, { by }), said);
  },

  reword({ item, person, dice, can, remark, act }) {
    const of = item.acts.findLast(({ kind, deleted }) => kind === "commented" && !deleted);
    if (!of) return;
    const editor = of.by.deletedAt || dice.chance(0.4) ? person : of.by;
    if (editor !== of.by && !writes(editor) && !can("strangerEditsComment")) return;
    const { comment } = of.deliveries[0];
    if (dice.chance(0.15)) {
      of.deleted = true;
      return act("comment deleted", comment.delete({ by: editor.account }), { of, by: editor });
    }
    const said = remark();
    act("comment edited", comment.edit(said.text, { by: editor.account }), { of, by: editor, ...said });
  },

  edit({ item, source, person, by, dice, can, remark, act }) {
    if (person !== item.author && !writes(person) && !can("strangerEditsBody")) return;
    const { text, asks } = remark(dice.chance(0.25));
    act("edited", source.edit(text, { by }), { asks });
  },

  retitle({ item, source, by, act }) {
    const prefix = source.state.title.startsWith("WIP: ") ? "WIP: " : "";
    act("retitled", source.retitle(`${prefix}Title after ${item.acts.length} acts`, { by }));
  },

  toggle({ source, by, act }) {
    if (source.state.open) act("closed", source.close({ by }));
    else act("reopened", source.reopen({ by }));
  },

  /** Authors may close and reopen their own items, whatever their access. */
  toggleOwn({ item: { author }, source, act }) {
    if (author.deletedAt) return;
    MOVES.toggle({
      source,
      by: author.account,
      act: (kind, delivery) => act(kind, delivery, { by: author }),
    });
  },

  /** The agent takes off a label, as it may when it starts work. */
  tidy({ source, people: { agent }, act }) {
    const label = LABELS.find((name) => source.hasLabel(name));
    if (label) act("unlabeled", source.unlabel(label, { by: agent.account }), { label, by: agent });
  },

  remove({ item, source, by, act }) {
    item.deleted = true;
    act("deleted", source.delete({ by }));
  },

  merge({ item, source, by, act }) {
    item.merged = true;
    act("closed", source.merge({ by }), { merged: true });
  },

  assign: (scene) => invite(scene, ["assigned", "assign"], ["unassigned", "unassign"], "unassign"),

  requestReview: (scene) =>
    invite(
      scene,
      ["review_requested", "requestReview"],
      ["review_unrequested", "removeReviewRequest"],
      "unrequestReview",
    ),

  toggleDraft({ source, by, can, act }) {
    if (source.state.draft) act("ready_for_review", source.markReady({ by }));
    else if (can("backToDraft")) {
      act("drafted", (source.convertToDraft ?? source.markDraft).call(source, { by }));
    }
  },

  /** Only a fork's branch can be pushed to without write access. */
  push({ item, source, person, dice, act }) {
    const isFork = source.headRepo !== source.repo;
    const pusher = isFork || writes(person) ? person : item.author.bot && item.author;
    if (pusher) {
      act("synchronize", source.push({ by: pusher.account, force: dice.chance(0.2) }), { by: pusher });
    }
  },

  draftReview({ item, source, person, by, can }) {
    if (can("draftReview")) item.pending ??= { person, review: source.draftReview({ by, body: "A draft" }) };
  },

  review(scene) {
    const { item, source, person, by, dice, act } = scene;
    const pending = item.pending && !item.pending.person.deletedAt && dice.chance(0.5) && item.pending;
    const { verdict, summary, lines } = composeReview(scene, !pending);
    const text = summary?.text ?? null;
    const comments = lines.map(({ text }, i) => ({ body: text, path: "src/app.ts", line: i + 1 }));
    const options = { by, state: verdict, body: text, comments };
    if (pending) item.pending = undefined;
    act("review_submitted", pending ? pending.review.submit(options) : source.review(options), {
      by: pending ? pending.person : person,
      verdict,
      text,
      lines: comments,
      // Where a review is only notes, the webhook that counts is that of a note with the phrase.
      decisive: verdict === "notes" ? [...lines, summary].findIndex(({ asks }) => asks) : 0,
      asks: [summary, ...lines].some((said) => said?.asks),
    });
  },

  dismiss({ item, by, can, act }) {
    const of = item.acts.findLast(({ kind }) => kind === "review_submitted");
    if (!can("dismiss") || !of || of.dismissed) return;
    of.dismissed = true;
    act("dismissed", of.deliveries[0].review.dismiss({ by }), { of });
  },
};

function invite({ item, source, by, people, dice, can, act }, inviting, uninviting, ability) {
  const { account, login: invited } = people.invitees[dice.chance(0.75) ? 0 : 1];
  const isInvited = item.acts.findLast((other) => other.invited === invited)?.kind === inviting[0];
  if (isInvited && !can(ability)) return;
  const [kind, verb] = isInvited ? uninviting : inviting;
  act(kind, source[verb](account, { by }), { invited });
}

function composeReview({ item, person, dice: { chance, pick, below }, can, remark }, mayHaveLines) {
  const someLines = (count) => Array.from({ length: count }, () => remark(chance(0.4)));
  if (!can("reviewWithVerdict")) {
    const hasApproved = item.acts.some(({ by, verdict }) => by === person && verdict === "approved");
    if (!hasApproved && chance(0.5)) return { verdict: "approved", lines: [] };
    return { verdict: "notes", summary: remark(chance(0.4)), lines: someLines(1 + below(2)) };
  }
  return {
    verdict: pick(["approved", "changes_requested", "changes_requested", "commented", "commented"]),
    summary: chance(0.7) ? remark(chance(0.4)) : undefined,
    lines: someLines(mayHaveLines ? pick([0, 0, 1, 3]) : 0),
  };
}
