// An item's timeline through REST, which alone has the ids that name events, and says who assigned whom.
import type { Event } from "../../../gate/event.ts";
import { objectOf, type TimelineStep } from "../../../gate/timeline.ts";
import { hasName } from "../../../system/text.ts";
import type { Answer } from "../../http.ts";
import { readableRows } from "../../odd-rows.ts";
import type { GitHubApi } from "../api.ts";
import { doerOf, invitedIn, IssueEvent, STEP_KINDS } from "../rows.ts";

export interface ListedStep extends TimelineStep {
  id: number;
  nodeId?: string;
}

const UNDOING_KINDS = new Map([
  ["convert_to_draft", "drafted"],
  ["review_request_removed", "reviewUnrequested"],
]);
const Rows = readableRows(IssueEvent);

/** Whether `step` is the same person doing the same thing as `event`. */
export function resembles(step: TimelineStep, { kind, actor, added, removed, invited }: Event): boolean {
  const objects = added ?? removed ?? (invited ? [invited] : undefined);
  return step.kind === kind && step.actor?.id === actor?.id && (!objects || hasName(objects, objectOf(step)));
}

/** The end of the timeline, oldest first, from as far back as it takes to be `enough`. */
export async function latestSteps(
  api: GitHubApi,
  { repo, item, door, invited }: Event,
  enough: (steps: ListedStep[]) => boolean,
): Promise<{ steps: ListedStep[]; isWhole: boolean }> {
  const ask = (target: string): Promise<Answer> => api.send(target, { paced: door === "poll" });
  const stepsIn = (answer: Answer): ListedStep[] =>
    answer.json(Rows).map((row) => ({
      id: row.id,
      nodeId: row.node_id,
      kind: STEP_KINDS.get(row.event) ?? UNDOING_KINDS.get(row.event) ?? row.event,
      at: row.created_at,
      actor: doerOf(row),
      label: row.label?.name ?? undefined,
      invited: invitedIn(row, repo.name),
    }));

  let page = await ask(`/repositories/${repo.id}/issues/${item.number}/events?per_page=100`);
  while (page.next) page = await ask(page.link("last") ?? page.next);
  let steps = stepsIn(page);
  let earlier = page.link("prev");
  while (earlier && !(steps.length && enough(steps))) {
    page = await ask(earlier);
    steps = [...stepsIn(page), ...steps];
    earlier = page.link("prev");
  }
  return { steps: withTeam(steps, invited), isWhole: !earlier };
}

export const isTeam = (invitee?: string): boolean => !!invitee?.includes("/");

/** A webhook may name a team that the timeline hides from the credential. The steps that name nobody are then its. */
function withTeam(steps: ListedStep[], team?: string): ListedStep[] {
  if (!isTeam(team) || steps.some(({ invited }) => isTeam(invited))) return steps;
  const isOfReviewer = ({ kind }: ListedStep): boolean =>
    kind === "reviewRequested" || kind === "reviewUnrequested";
  return steps.map((step) => isOfReviewer(step) ? { ...step, invited: step.invited ?? team } : step);
}
