// Reads what postern has done and what it says, and sets that against the model.
import { readHistory } from "../../src/history/history.ts";
import { jobsIn } from "../../src/jobs/read.ts";
import { readStatus } from "../../src/reports/status.ts";
import { shelved } from "../../src/store/store.ts";
import { audit } from "./model/audit.ts";
import { MINUTE } from "./model/past.ts";

/** Nothing takes the jobs here, and that must not stand in for the problem that a late request needs. */
const BESIDE_THE_POINT = ["queue-unattended", "webhooks-missed"];

/** Resolves to the `faults` found and the model's `cases`. */
export async function compare(run, queue, watchedFrom) {
  const { setup, store, forge, story: { acts, people } } = run;
  const credential = setup.app ? people.bots.at(-1) : people.agent;
  const story = {
    ...setup,
    ...forge.traits,
    acts,
    watchedFrom,
    credential,
    self: setup.ownToken ? undefined : credential,
    lag: setup.lag + setup.late,
    blindToPushes: setup.quirks.activityForbidden,
  };
  const history = await readHistory(store, { after: 0, limit: 10_000 });
  const idsOf = (wanted) => history.flatMap(({ outcome, jobs }) => outcome === wanted ? jobs : []);
  const cancelled = history.filter(({ outcome }) => outcome === "cancelled").flatMap(({ jobs, reason, at }) =>
    jobs.map(async (id) => {
      const { data } = await store.queue.message(id);
      return { id, ...data, withdrawn: true, reason, cancelledAt: at };
    })
  );
  const jobs = [...await queue.jobs(), ...await Promise.all(cancelled)]
    .map((job) => ({ ...job, queued: run.queued.get(job.id) }));
  const held = (await shelved(store, "held")).map(({ value: { event } }) => (
    { ...event, ...event.item, repoId: event.repo.id }
  ));
  const takenBack = history.filter(({ reason }) => reason === "item-closed" || reason === "undone");
  const overtaken = history.filter(({ outcome, reason }) =>
    outcome !== "cancelled" && reason === "newer-push"
  );
  const actsOf = (events) =>
    new Set(acts.filter((act) => events.some((event) => isEventOf(event, act))).map((act) => act.of ?? act));

  const { faults, cases } = audit(story, {
    jobs,
    held: actsOf(held),
    takenBack: actsOf(takenBack),
    overtaken: actsOf(overtaken),
  });
  // BullMQ ignores a repeated id, which must not be all that prevents a double.
  const handed = idsOf("queued");
  if (new Set(handed).size < handed.length) faults.push("doubled: a job was handed to the queue twice");
  return { faults, cases };
}

function isEventOf({ delivery, id = delivery, repoId, type, number }, { item, name, deliveries, carrier }) {
  const isOnItem = repoId === String(item.source.repo.id) && number === item.number &&
    (type === "pull_request") === item.isPull;
  const isDelivered = (carrier?.deliveries ?? deliveries).some(({ guid }) => delivery.startsWith(guid));
  return isOnItem && (isDelivered || `-${id}`.endsWith(`-${name}`));
}

/** Health is not green while a writer's request or a job is overdue. */
export async function* unexplained(run, cases, patience) {
  const { store, clock, setup } = run;
  const now = clock.now() + run.clockError;
  const codes = (await readStatus(store, now)).problems.map(({ code }) => code);
  // While rules come and go, only a request that a postern with all of them took in is owed by any time.
  const overdue = cases.filter(({ owed, request }) =>
    owed && clock.now() - request.at > patience && (!setup.narrow || request.answered < Infinity)
  );
  const isAlarmed = codes.some((code) => !BESIDE_THE_POINT.includes(code));
  for (const { act } of overdue) {
    if (isAlarmed) run.count("overdue, and health said so");
    else yield `unexplained: act ${act.n} is overdue, and health does not say so`;
  }

  const waiting = await jobsIn(store, "waiting", 1000);
  const untaken = waiting.find(({ queuedAt }) => now - queuedAt > MINUTE);
  if (untaken && !codes.includes("queue-unattended")) {
    yield `unexplained: job ${untaken.id} has no worker, and health does not say so`;
  }
}
