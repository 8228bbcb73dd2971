import * as v from "valibot";
import type { Topic } from "../../gate/rule.ts";
import { fail, type Finding } from "../doctor/finding.ts";
import { leadsTo } from "../doctor/hooks.ts";
import { hasStatus } from "../http.ts";
import { type AzureApi, versioned } from "./api.ts";
import { listOf } from "./rows.ts";

const Subscription = v.object({
  eventType: v.string(),
  status: v.optional(v.string(), "enabled"),
  consumerInputs: v.nullish(
    v.object({ url: v.optional(v.string(), ""), resourceDetailsToSend: v.optional(v.string(), "all") }),
    {},
  ),
});
export type Subscription = v.InferOutput<typeof Subscription>;

/** The service hooks that carry a topic. */
export function eventTypesOf(topic: Topic): string[] {
  if (topic === "issue.comment") return ["workitem.commented"];
  if (topic === "issue.opened") return ["workitem.created"];
  if (topic === "issue.labeled" || topic === "issue.assigned") {
    return ["workitem.created", "workitem.updated"];
  }
  if (topic.startsWith("issue.")) return ["workitem.updated"];
  if (topic === "pull_request.comment") return ["ms.vss-code.git-pullrequest-comment-event"];
  if (topic === "pull_request.opened") return ["git.pullrequest.created"];
  if (topic === "pull_request.reviewRequested") return ["git.pullrequest.created", "git.pullrequest.updated"];
  return ["git.pullrequest.updated"];
}

/** None, if the token may not see them. */
export const listSubscriptions = ({ org }: AzureApi): Promise<Subscription[]> =>
  org.json(versioned("/_apis/hooks/subscriptions"), listOf(Subscription)).catch((error) => {
    if (!hasStatus(error, 401, 403)) throw error;
    return [];
  });

/** postern's hooks that Azure has stopped for failing. */
export function stoppedHooks(subscriptions: Subscription[]): Finding[] {
  const ours = subscriptions.filter(({ consumerInputs: { url } }) => leadsTo("/azure", url));
  const typesWith = (
    wanted: string,
  ): string[] => [
    ...new Set(ours.filter(({ status }) => status === wanted).map(({ eventType }) => eventType)),
  ];
  const fix =
    "See why it failed under Project settings, Service hooks, History; then enable it again there. " +
    "Whatever was asked meanwhile must be asked again.";
  return Object.entries({ onProbation: "is on probation", disabledBySystem: "was switched off for failing" })
    .filter(([status]) => typesWith(status).length)
    .map(([status, state]) =>
      fail(
        "azure",
        `the service hook for ${typesWith(status).join(", ")} ${state}, so its events are lost`,
        fix,
      )
    );
}
