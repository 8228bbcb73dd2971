// Questions about a recorded story. The model imports nothing from the product, nor from a simulated forge.
//
// An act is `{ n, kind, at, by, item, state }`, where `state` is the item right after it, plus what its kind needs.
// The run adds when postern had its chances: `firstHook`, `answered`, `firstPoll`, `settledBy` and `lastChance`.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const second = (time) => time - time % SECOND;
export const apart = (a, b) => Math.abs(second(a.at) - second(b.at));
export const sameName = (a, b) => a?.toLowerCase() === b?.toLowerCase();
export const includesName = (names, name) => names.some((other) => sameName(other, name));

/** The kinds whose webhook has no id, so that postern reads the item's history first, and what takes each back. */
export const UNDONE_BY = {
  labeled: "unlabeled",
  closed: "reopened",
  reopened: "closed",
  assigned: "unassigned",
  review_requested: "review_unrequested",
  ready_for_review: "drafted",
};
export const isNameless = ({ kind }) => kind in UNDONE_BY;

/** Whether both are about the same label or invitee, or about none. */
export const sameObject = (a, b) => sameName(a.label ?? a.invited, b.label ?? b.invited);

/** One person's doing in one go, such as "close with comment". */
export const isOneAct = (a, b, within = 5 * SECOND) => a.by === b.by && apart(a, b) <= within;

/** What happened to the act's item after it, up to `until`. */
export const later = (act, kinds, until = Infinity) =>
  act.item.acts.filter((other) => other.n > act.n && other.at <= until && kinds.includes(other.kind));

/** The acts that gave the item another `title`, `body` or `sha`. */
export const changesTo = ({ acts }, part) =>
  acts.filter(({ state }, i) => i > 0 && state[part] !== acts[i - 1].state[part]);

export const editsOf = (comment) => later(comment, ["comment edited"]).filter(({ of }) => of === comment);

/** Whether someone had write access `always`, `sometimes` or `never` in a span of time. */
export function access(person, from, to = Infinity) {
  const spells = person.access.filter(({ at }, i) =>
    at <= to && (person.access[i + 1]?.at ?? Infinity) >= from
  );
  if (spells.every(({ writes }) => writes)) return "always";
  return spells.some(({ writes }) => writes) ? "sometimes" : "never";
}

/** An answer about access may be a minute old, and stale when given. */
export const accessFor = (person, act, { lag }) => access(person, act.at - MINUTE - lag, act.lastChance);
