// A push cancels the same rule's waiting job for an older head, and never the job for a newer one.

/** Rises with each head that the item has had. */
const rankOf = (sha, { acts }) => acts.findIndex(({ state }) => state.sha === sha);
const headOf = ({ act, jobs: [job] }) => rankOf(job?.target.head?.sha ?? act.state.sha, act.item);

const isPush = ({ act, rule }, { everyUpdateIsPush }) =>
  act.kind === "synchronize" || (everyUpdateIsPush && !!rule.on.action?.includes("synchronize"));

/** Those of `fired` that are pushes of a newer head under the same rule. A push without a job replaces nothing. */
export function newerPushes(each, fired, story) {
  const { act, rule } = each;
  if (!act.item.isPull || ["commented", "review_submitted"].includes(act.kind)) return [];
  return fired.filter((other) =>
    other.act.item === act.item && other.rule === rule && isPush(other, story) && headOf(other) > headOf(each)
  );
}

export function* faultsOfPushes(each, others, story) {
  const [{ withdrawn, reason, queued }] = each.jobs;
  const newer = newerPushes(each, others, story);
  if (reason === "newer-push" && !newer.length) yield "cancelled without a newer push";
  const foundItWaiting = ({ act, jobs }) => act.kind === "synchronize" && jobs[0].queued.place > queued.place;
  if (!withdrawn && newer.some(foundItWaiting)) yield "not cancelled by a newer push";
}
