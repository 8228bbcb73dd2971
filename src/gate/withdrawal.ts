// Which requests a closed item or a removed label takes back.
import { hasName } from "../system/text.ts";
import { type Event, isOneAct } from "./event.ts";
import type { Accepted } from "./facts.ts";
import { type Kind, KINDS } from "./kinds.ts";

/** What a withdrawal looks at in a request. */
type Request = Pick<Accepted, "at" | "kind" | "by" | "labels" | "askedAgain" | "withdrawn">;

/** An opening or a push may bring labels too, but does not rest on them. */
const LABELLINGS: Kind[] = ["labeled", "updated"];

/** An event that has no job yet. A label's time is known only once the forge has named it. */
export const asRequest = ({ id, at, kind, actor, added }: Event): Request => (
  { at, kind, by: actor?.id, labels: id && added?.length && LABELLINGS.includes(kind) ? [added] : undefined }
);

/** Whether `event` bears on `request` at all, whichever came first. */
export function concerns(event: Event, request: Request): boolean {
  const { kind, labels = [], withdrawn } = request;
  if (withdrawn || !kind) return false;
  if (event.kind === "unlabeled") {
    return labels.flat().some((label) => !event.removed || hasName(event.removed, label));
  }
  const closesWithIt = kind !== "opened" && KINDS[kind].text !== null && isOneAct(request, event);
  return kind !== "closed" && !closesWithIt;
}

/**
 * `request` as it stands after `event`. Times are whole seconds, so within one second the event counts as the
 * later only if it `stands`: the forge has confirmed that nothing undid it.
 */
export function afterWithdrawal<R extends Request>(request: R, event: Event, stands: boolean): R {
  const askedAt = request.askedAgain ?? request.at;
  if (!concerns(event, request) || askedAt > event.at || (askedAt === event.at && !stands)) return request;
  if (event.kind !== "unlabeled") return { ...request, withdrawn: true };
  const labels = request.labels?.map((some) => some.filter((label) => !hasName(event.removed ?? [], label)));
  return { ...request, labels, withdrawn: labels?.some((some) => !some.length) || undefined };
}

export const jobsOf = ({ job, twins = [] }: Accepted): string[] => [job, ...twins];
