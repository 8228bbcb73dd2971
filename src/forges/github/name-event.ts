import * as v from "valibot";
import type { Event } from "../../gate/event.ts";
import type { Confirmation } from "../../gate/facts.ts";
import { MINUTE, SECOND } from "../../system/clock.ts";
import { ForgeError } from "../forge.ts";
import type { GitHubApi } from "./api.ts";
import type { Clues } from "./clues.ts";
import { ids, IssueEvent } from "./rows.ts";
import { isUndone, resembles } from "../timeline.ts";

/** An event's time and its payload's `updated_at` can differ by a second or so. */
const CLOCK_SLACK = 5 * SECOND;

const TAKEN_BACK = "the timeline shows it taken back; looking again in case it was done twice";
const LONG_AGO = "the timeline shows it long before its webhook; looking again in case it was done twice";

const IssueEvents = v.array(IssueEvent);

/**
 * Finds a label, close or reopen webhook in the item's timeline, and gives it the id that polling would.
 * `received` is on GitHub's clock.
 */
export async function nameEvent(api: GitHubApi, event: Event, received: number): Promise<Confirmation> {
  const path = `/repositories/${event.repo.id}/issues/${event.item.number}/events?per_page=100`;
  const steps = (await api.list(path, IssueEvents)).map((row) => (
    { ...row, kind: row.event, at: row.created_at, label: row.label?.name ?? undefined }
  ));
  const index = steps.findLastIndex((step) => resembles(step, event) && step.at >= event.at - CLOCK_SLACK);
  if (index < 0) throw new ForgeError("the item's timeline does not show this event");

  const step = steps[index];
  const named = { ...event, partial: undefined, clues: undefined, id: ids.event(step.id), at: step.at };
  if (isUndone(step, steps.slice(index + 1))) {
    return { event: named, lapsed: "undone", doubt: TAKEN_BACK };
  }
  // The payload's time is not this step's, so it rules out no older one.
  const old = step.at > event.at + CLOCK_SLACK && step.at < received - MINUTE;
  const doubt = old ? LONG_AGO : undefined;
  // The payload may be of an earlier time round, whose approval was taken back: read the item as polling does.
  const sincePayload = steps.slice(0, index).filter(({ at }) => at >= event.at);
  if (!isUndone(step, sincePayload) && !sincePayload.some((other) => resembles(other, event))) {
    return { event: named, doubt };
  }
  const clues: Clues = { ...event.clues as Clues, step: step.node_id };
  return { event: { ...named, partial: true, clues, item: { ...event.item, head: undefined } }, doubt };
}
