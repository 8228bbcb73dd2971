import type { Rulebook } from "../../config/rulebook.ts";
import type { Reader } from "../hub-signature.ts";
import { readPayload } from "../payload.ts";
import { ofPull } from "./webhook/pulls.ts";
import type { Incoming } from "./webhook/incoming.ts";
import { ofWorkItem } from "./webhook/work-items.ts";

const ACTIONS = new Map([
  ["workitem.created", "created"],
  ["workitem.updated", "updated"],
  ["workitem.commented", "commented"],
  ["git.pullrequest.created", "created"],
  ["git.pullrequest.updated", "updated"],
  ["ms.vss-code.git-pullrequest-comment-event", "commented"],
]);

export const webhookReader = (host: string, rulebook: Rulebook): Reader => (delivery, parse) => {
  const action = ACTIONS.get(delivery.name);
  if (!action) return { ...delivery, events: "unhandled-event", isNoise: true };
  const incoming: Incoming = {
    read: (schema) => readPayload(schema, parse(), delivery),
    common: {
      forge: "azure",
      door: "webhook",
      delivery: delivery.id,
      trigger: { event: delivery.name, action },
    },
    host,
    policy: rulebook.policy,
    topics: rulebook.webhookTopics("azure"),
  };
  return {
    ...delivery,
    events: delivery.name.startsWith("workitem.") ? ofWorkItem(incoming) : ofPull(incoming),
  };
};
