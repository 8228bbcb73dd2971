// One event can arrive twice, through the other door or at another instance. Only one of the two entries stays.
import type { Door, Event } from "../gate/event.ts";
import type { Entry, Finish, Undecided } from "./entry.ts";

/** A webhook carries the approved state, so it takes the place of a copy whose state is read later. */
export const supersedes = ({ partial, door }: Event, { event }: Entry): boolean =>
  !!event.partial && (!partial || (door === "webhook" && event.door === "poll"));

/** `entry` in the place of its `twin`, whose holds and releases still count. */
export function takingOver(entry: Undecided, twin: Entry): Undecided {
  const released = "released" in twin ? twin.released : undefined;
  const reported = { ...entry.reported, heldAs: twin.reported.heldAs };
  return withPoliciesOf({ ...entry, released, reported }, twin);
}

/**
 * `entry`, which is to stand for its `twin` too. A partial event only seems to match, so the twin's rules may turn
 * out to be the only ones that want it. Gives `entry` itself if that adds nothing.
 */
export function withPoliciesOf<E extends Entry>(entry: E, twin: Entry): E {
  const { event, policy, otherPolicies = [] } = entry;
  const added = [twin.policy ?? [], twin.otherPolicies ?? []].flat()
    .filter((other) => other !== policy && !otherPolicies.includes(other));
  return event.partial && added.length ? { ...entry, otherPolicies: [...otherPolicies, ...added] } : entry;
}

/** Only a requester who was told of a hold needs to hear that another entry has taken over. */
export const duplicateOf = ({ reported }: Entry, firstDoor: Door): Finish => (
  { outcome: "duplicate", firstDoor, ...!reported.heldAs && { request: undefined } }
);
