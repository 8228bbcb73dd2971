import * as v from "valibot";
import type { Topic } from "../../gate/rule.ts";
import { fail, type Finding } from "../doctor/finding.ts";
import { leadsTo } from "../doctor/hooks.ts";
import { type AzureApi, unlessRefused, versioned } from "./api.ts";
import { listOf } from "./rows.ts";

const STOPPED = { onProbation: "is on probation", disabledBySystem: "was switched off for failing" };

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
export const listSubscriptions = async ({ org }: AzureApi): Promise<Subscription[]> =>
  await unlessRefused(org.json(versioned("/_apis/hooks/subscriptions"), listOf(Subscription))) ?? [];

/** postern's hooks that Azure has stopped for failing. */
export function stoppedHooks(subscriptions: Subscription[]): Finding[] {
  const ours = subscriptions.filter(({ consumerInputs: { url } }) => leadsTo("/azure", url));
  const fix =
    "See why it failed under Project settings, Service hooks, History; then enable it again there. " +
    "Whatever was asked meanwhile must be asked again.";
  return Object.entries(STOPPED).flatMap(([status, state]) => {
    const types = new Set(ours.filter((hook) => hook.status === status).map(({ eventType }) => eventType));
    const message = `the service hook for ${[...types].join(", ")} ${state}, so its events are lost`;
    return types.size ? fail("azure", message, fix) : [];
  });
}
