import { shelved } from "../../src/store/store.ts";
import { Rig } from "../support/rig.ts";

export { DAY, HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";

/** A rig that has begun to watch, after `before(rig)` made what it returns as `rig.made` an hour ago. */
export async function watching(options, before) {
  const rig = await Rig.start(options);
  rig.made = before && rig.github.ago(3600_000, () => before(rig));
  await rig.poll();
  return rig;
}

export const anIssue = ({ repo, github }) => repo.openIssue({ by: github.stranger }).item;
export const aPull = ({ repo }) => repo.openPull({ fork: true }).item;

export const logged = (rig, event) => rig.logs.filter((line) => line.event === event);
export const heldFor = async (rig) =>
  (await shelved(rig.store, "held")).map(({ value }) => value.held.reason);

/** The requests that `work` causes. */
export async function requestsOf({ github }, work) {
  github.traffic.reset();
  await work();
  return github.traffic.log;
}

export async function releaseAll({ store, intake }) {
  for (const row of await shelved(store, "held")) {
    await intake.scheduler.settle(await intake.inbox.release(row));
  }
}
