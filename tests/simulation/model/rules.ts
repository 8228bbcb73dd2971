// Which rule an act asks for, and which others it may pass for when postern reads the item later.
import { apart, includesName, later, SECOND } from "./past.ts";

const PLACES = {
  commented: "comment",
  "comment edited": "comment",
  opened: "body",
  review_submitted: "review",
};
const UPDATES = [
  "edited",
  "retitled",
  "labeled",
  "unlabeled",
  "drafted",
  "ready_for_review",
  "review_requested",
];

export const isListed = ({ on }, { login }) => on.actors?.includes(login) ?? true;

/** The agent may share the credential's account, whose phrase therefore counts only where it opens a text. */
export function isOwnMention({ on }, { by, kind, text, lines = [], state }, { credential }) {
  const texts = kind === "opened" ? [state.body] : [text, ...lines.map(({ body }) => body)];
  return by === credential && on.type === "comment" && !texts.some((one) => one?.startsWith("@agent"));
}

/** The first that its actor may use, or else the first. */
export function ruleFor(act, story, rules = story.rules) {
  const matching = rules.filter(({ on }) => asksFor(on, act, story));
  const forBot = matching.filter(({ on }) => on.bots?.includes(act.by.login));
  const open = forBot.length ? forBot : matching;
  return open.find((rule) => isListed(rule, act.by) && !isOwnMention(rule, act, story)) ?? open[0];
}

function asksFor(on, { kind, item, label, invited, state, asks, verdict, text, merged }, story) {
  if (on.draft !== undefined && on.draft !== state.draft) return false;
  if (on.type === "comment") return !!asks && kind in PLACES && (on.in?.includes(PLACES[kind]) ?? true);
  const { any = [], all = [], none = [], action = ["labeled"] } = on;
  const has = (name) => includesName(state.labels, name);
  const holds = (!any.length || any.some(has)) && all.every(has) && !none.some(has);
  if (item.isPull !== (on.type === "pull_request") || !holds) return false;
  if (!action.includes(kind) || (on.number ?? item.number) !== item.number) return false;
  if (kind === "labeled") return includesName([...any, ...all], label);
  if (kind === "closed") return !(merged && story.mergeIsNoClose);
  if (invited) return (on.assignees ?? on.reviewers).includes(invited);
  if (kind !== "review_submitted") return true;
  if (verdict === "notes" || (verdict === "commented" && !text)) return false;
  return on.reviewState?.includes(verdict) ?? true;
}

/** Other ways in which postern may rightly see the act, each with the reason. */
export function* otherReadings(act, story) {
  const { kind, item, state } = act;
  if (kind === "labeled" || (kind === "unlabeled" && story.groupsLabels)) yield* inOneGo(act, story);
  const toggles = item.acts.filter((other) =>
    ["ready_for_review", "drafted"].includes(other.kind) && other !== act &&
    other.at + story.lag + SECOND >= act.at &&
    other.at <= (act.lastChance ?? Infinity)
  );
  if (toggles.length && (story.polls || kind === "review_submitted")) {
    yield [
      { ...act, state: { ...state, draft: !state.draft } },
      "it became a draft or ready at about that time",
    ];
  }
  if (kind === "opened" && story.polls) {
    // Where a forge keeps a body's revisions, a phrase that was edited in is known for that. An instance
    // with other rules has a position of its own, and may read the item long after the rest.
    for (
      const { asks, state: { body } } of later(act, ["edited"], story.narrow ? Infinity : act.lastChance)
    ) {
      if (!asks || !story.showsEditors) {
        yield [{ ...act, asks, state: { ...state, body } }, "the body was edited, perhaps before the poll"];
      }
    }
  }
  if (kind === "review_submitted" && act.by.deletedAt <= act.settledBy) {
    yield [{ ...act, asks: false }, "its line comments lost their author"];
  }
  if (story.everyUpdateIsPush && item.isPull && UPDATES.includes(kind)) {
    yield [{ ...act, kind: "synchronize", invited: undefined }, "the forge has one word for all updates"];
  }
  if (
    story.labelsComeWithOpening && item.isPull && kind === "labeled" && act.at - item.acts[0].at <= SECOND
  ) {
    yield [{ ...act, kind: "part of the opening" }, "labels in a pull request's first second come with it"];
  }
}

/** Labels that are changed in one go are separate events with one time, so a reader cannot tell which came first. */
function* inOneGo(act, { groupsLabels }) {
  const why = "labels changed in one second count as changed together";
  const together = act.item.acts.filter((other) =>
    other !== act && other.by === act.by &&
    (groupsLabels
      ? other.label && apart(other, act) <= SECOND
      : other.kind === "labeled" && other.n > act.n && apart(other, act) === 0)
  );
  if (!together.length) return;
  const labels = [...act.state.labels, ...together.map(({ label }) => label)];
  if (act.kind === "labeled") yield [{ ...act, state: { ...act.state, labels } }, why];
  if (!groupsLabels) return;
  yield [{ ...act, kind: "part of another" }, why];
  for (const { kind, label, state } of [act, ...together]) {
    for (const seen of [state, act.state, { ...state, labels }]) {
      yield [{ ...act, kind, label, state: seen }, why];
    }
  }
}
