import { FeedbackLoop } from "../../src/feedback/loop.ts";
import { recording } from "../../src/history/history.ts";
import { changeJob } from "../../src/jobs/change.ts";
import { retry } from "../../src/jobs/control.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { Rig } from "../support/rig.ts";
import { HOUR, SECOND } from "../support/story.ts";

/** A rig with old issues and a feedback loop of the test's own, which it moves a second at a time. */
export async function scene({ mode = "comments", issues: count = 2, ...options } = {}) {
  const rig = await Rig.start(options);
  const { github, repo, clock } = rig;
  const issues = github.ago(HOUR, () => Array.from({ length: count }, () => repo.openIssue().item));
  const start = (parts = {}) => {
    const { forges, rulebook } = rig.plan;
    return new FeedbackLoop({ mode, forges, rulebook, store: rig.store, system: rig.system, ...parts });
  };
  const loop = start();
  return Object.assign(rig, {
    issues,
    issue: issues[0],
    loop,
    start,
    writes: () => github.traffic.log.filter(isWrite),
    async tell(seconds = 8, loops = [loop], step = SECOND) {
      for (let i = 0; i < seconds * SECOND / step; i++) {
        await Promise.all(loops.map((one) => one.startDueCalls()));
        await Promise.all(loops.map((one) => one.idle()));
        clock.advance(step);
      }
    },
    /** Delivers a request, and gives the ids of its jobs. */
    async queue(delivery) {
      await rig.deliver(delivery);
      return (await rig.history()).findLast(({ outcome }) => outcome === "queued").jobs;
    },
    /** Delivers a request, and gives a function that records the next line in its job's progress. */
    async ask(delivery) {
      await rig.deliver(delivery);
      const { seq: _, ...queued } = (await rig.history()).at(-1);
      return (outcome, more = {}) => {
        const line = { ...queued, jobs: queued.jobs.slice(0, 1), at: clock.now(), again: true, outcome };
        return rig.store.commit(recording([{ ...line, ...more }]));
      };
    },
  });
}

/** Runs a job as a worker does. It succeeds unless `to` says otherwise. One that has ended is retried first. */
export async function endJob({ store, intake: { journal }, clock }, id, to = {}) {
  const jobStore = { store, journal, clock };
  await retry(jobStore, id);
  const start = { to: { state: "running", attempts: 1 }, outcomes: ["running"], step: "start" };
  const running = await changeJob(jobStore, await readJobRow(store, id), start);
  const ending = { state: "succeeded", endedAt: clock.now(), ...to };
  const step = ending.state === "failed" ? "fail" : "succeed";
  await changeJob(jobStore, running, { to: ending, outcomes: [ending.state], step });
}

export const isWrite = ({ method, endpoint }) => method !== "GET" && /reactions|comments/.test(endpoint);

/** The texts of the comments that the credential's account has on `item`. */
export const answers = (item) =>
  item.comments.filter(({ author }) => author === item.world.agent).map(({ history }) => history.latest.body);
