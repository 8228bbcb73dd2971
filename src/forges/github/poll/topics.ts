import type { Event, ItemType } from "../../../gate/event.ts";
import type { Kind } from "../../../gate/kinds.ts";
import type { Topic } from "../../../gate/rule.ts";

/** The feed that each kind of event is found in. */
const FEEDS: Record<Exclude<Kind, "requested">, string | Record<ItemType, string>> = {
  opened: { issue: "issues", pull_request: "pulls" },
  comment: "comments",
  review: "reviews",
  pushed: "pulls",
  updated: "pulls",
  labeled: "events",
  unlabeled: "events",
  assigned: "events",
  reviewRequested: "events",
  ready: "events",
  reopened: "events",
  closed: "events",
  merged: "events",
};

export function feedsFor(topics: Set<Topic>): Set<string> {
  const feeds = new Set<string>();
  for (const topic of topics) {
    const [type, kind] = topic.split(".") as [ItemType, keyof typeof FEEDS];
    const feed = FEEDS[kind];
    feeds.add(typeof feed === "string" ? feed : feed[type]);
    // A request approves a head commit, and one that was seen beforehand shows that nothing was pushed since.
    if (type === "pull_request" && kind !== "closed" && kind !== "unlabeled") feeds.add("pulls");
    if (kind === "review") feeds.add("lineComments");
  }
  return feeds;
}

export const isWanted = ({ item, kind }: Event, topics: Set<Topic>): boolean =>
  topics.has(`${item.type}.${kind}`);
