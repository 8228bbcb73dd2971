import type { Actor } from "../../../gate/event.ts";
import type { Kind } from "../../../gate/kinds.ts";
import type { TimelineStep } from "../../../gate/timeline.ts";
import { hasName } from "../../../system/text.ts";
import type { Note } from "../rows.ts";

/** One thing done to an item, put together from the lists that GitLab keeps of it. */
export interface Act {
  /** Unique in the project. It is the event's identity, through either door. */
  id: string;
  type:
    | Exclude<Kind, "updated">
    | "approved"
    | "unapproved"
    | "unassigned"
    | "reviewUnrequested"
    | "drafted"
    | "edited"
    | "retargeted"
    /** The issue was moved or cloned here. What is older is a copy. */
    | "arrived"
    | "other";
  at: number;
  /** `null` is a deleted account. Absent when GitLab does not say. */
  actor?: Actor | null;
  /** The labels or the logins that it added or took away. */
  names?: string[];
  /** Of a removal of labels: the `names` that the item no longer has in any letter case. */
  lost?: string[];
  /** The id of the note of GitLab's own that records it. */
  row?: number;
  /** Of a comment or a review. */
  notes?: Note[];
  /** The head commit that it pushed, or opened with. */
  sha?: string;
}

export const after = (act: Act, acts: Act[]): Act[] => acts.slice(acts.indexOf(act) + 1);

export function asSteps({ type: kind, at, actor, names, lost }: Act): TimelineStep[] {
  if (!names) return [{ kind, at, actor }];
  const isOfLabels = kind === "labeled" || kind === "unlabeled";
  return (lost ?? names).map((name) => ({
    kind,
    at,
    actor,
    ...isOfLabels ? { label: name } : { invited: name },
  }));
}

/** The labels at `time`. The acts have the last word, as `today` may have been read before them. */
export function labelsAt(time: number, acts: Act[], today: string[]): string[] {
  const labels = new Set(today);
  const set = ({ names = [] }: Act, present: boolean): void => {
    for (const name of names) labels[present ? "add" : "delete"](name);
  };
  const changes = acts.filter(({ type }) => type === "labeled" || type === "unlabeled");
  for (const act of changes) set(act, act.type === "labeled");
  for (const act of changes.filter(({ at }) => at > time).reverse()) set(act, act.type === "unlabeled");
  return [...labels];
}

/** "Docs" and "docs" are two labels on GitLab but one to a rule, so only the removal of the last takes a request back. */
export function withLostLabels(acts: Act[], today: string[]): Act[] {
  const labels = new Set(labelsAt(-Infinity, acts, today));
  return acts.map((act) => {
    const { type, names = [] } = act;
    if (type === "labeled") names.forEach((name) => labels.add(name));
    if (type !== "unlabeled") return act;
    names.forEach((name) => labels.delete(name));
    return { ...act, lost: names.filter((name) => !hasName([...labels], name)) };
  });
}

export function isDraftAt(time: number, acts: Act[], today: boolean): boolean {
  const switches = acts.filter(({ type }) => type === "ready" || type === "drafted");
  const next = switches.find(({ at }) => at > time);
  if (next) return next.type === "ready";
  return switches.length ? switches.at(-1)?.type === "drafted" : today;
}

export const isCopy = ({ at }: Act, acts: Act[], created: number): boolean =>
  at < created || acts.some((act) => act.type === "arrived" && at <= act.at);
