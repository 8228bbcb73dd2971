// GitHub leaves a team out of a request for a review if the credential may not see teams.
import { type Event, ONE_ACT } from "../../../gate/event.ts";
import { match } from "../../../gate/match.ts";
import type { Policy } from "../../../gate/rule.ts";
import { ForgeError } from "../../forge.ts";
import type { GitHubApi } from "../api.ts";
import { ids } from "../rows.ts";
import { isTeam, latestSteps, type ListedStep, resembles } from "./steps.ts";

const HIDDEN = "GitHub does not show whose review was asked for, and it may be a team in on.reviewers: " +
  "give the credential Members: read, or read:org";

/** The event with its invitee, where a rule depends on that. It is asked again, as the credential may be mended. */
export async function withHiddenTeam(api: GitHubApi, event: Event, policy: Policy): Promise<Event> {
  if (event.kind !== "reviewRequested" || event.invited || !dependsOnTeam(event, policy)) return event;
  const isOwn = (step: ListedStep): boolean =>
    event.id
      ? ids.event(step.id) === event.id
      : isTeam(step.invited) && resembles(step, event) && Math.abs(step.at - event.at) <= ONE_ACT;
  const { steps } = await latestSteps(api, event, ([oldest]) => oldest.at < event.at - ONE_ACT);
  const invited = steps.findLast(isOwn)?.invited;
  if (!invited) throw new ForgeError(HIDDEN, "never");
  return { ...event, invited };
}

/** Whether a rule for a team comes before any that takes every reviewer. */
function dependsOnTeam(event: Event, policy: Policy): boolean {
  const matches = match(event, policy);
  const lists = typeof matches === "string" ? [] : matches.map(({ rule }) => rule.on.reviewers);
  return lists.find((reviewers) => !reviewers || reviewers.some(isTeam)) !== undefined;
}
