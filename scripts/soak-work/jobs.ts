// Kills workers and postern while jobs run.
import { setTimeout as sleep } from "node:timers/promises";
import { readHistory } from "../../src/history/history.ts";
import { isUnfinished } from "../../src/jobs/record.ts";
import { countJobs, readJobs } from "../../src/jobs/read.ts";
import { answers } from "../../tests/feedback/scene.ts";
import type { Yard } from "../../tests/jobs/support.ts";
import { Dice } from "../../tests/simulation/dice.ts";
import type { Process } from "../../tests/support/stage.ts";
import { postedTwice, repeated, type Result, startYard } from "./yard.ts";

/** Fewer than the fuse allows. */
const JOBS_PER_ITEM = 8;
const FLAGS = ["--concurrency", "4", "--timeout", "3s", "--backoff", "100ms"];
const NO_PROGRESS = 120_000;

/** The item's lock is held by the program and its children for as long as any of them lives. */
const PROGRAM = `
  read -r job
  exec 9>> "item-$POSTERN_NUMBER"
  flock -n 9 || echo "$POSTERN_JOB_ID" >> overlaps
  echo "$POSTERN_JOB_ID" >&9
  sleep 0.03
  case $job in
    *"@agent fail"*) exit 3 ;;
    *"@agent stumble"*) [ "$POSTERN_ATTEMPT" -gt 1 ] || exit 4 ;;
    *"@agent hang"*) sleep 600 & wait ;;
  esac
  echo "$POSTERN_JOB_ID" >> finished`;

export async function jobsTrial(
  store: string,
  size: { jobs: number; kills: number; seed: number },
): Promise<Result> {
  await using yard = await startYard(store);
  const { stage } = yard;
  const dice = new Dice(size.seed);
  const starters = [() => stage.spawn(["serve"]), ...Array(3).fill(() => yard.work(PROGRAM, FLAGS))];
  const fleet: Process[] = starters.map((start) => start());
  const ready = (i: number): Promise<unknown> => fleet[i].logged(i ? "worker_started" : "self_identity");
  await Promise.all(fleet.keys().map(ready));
  const items = Array.from(
    { length: 4 * Math.ceil(size.jobs / (4 * JOBS_PER_ITEM)) },
    () => stage.repo.openIssue().item,
  );
  const ended = async (): Promise<number> => {
    const { succeeded, failed, cancelled, taken } = await countJobs(yard.store);
    return succeeded + failed + cancelled + taken;
  };

  const kills = { postern: 0, workers: 0 };
  const killed = (): number => kills.postern + kills.workers;
  const crashes: string[] = [];
  let stuck = false;
  async function ask(): Promise<void> {
    for (let i = 0; i < size.jobs && !stuck; i++) {
      // Requests keep pace with the kills, so that each kill meets work.
      while (i > (killed() + 1) * size.jobs / (size.kills + 1) + 20 && !stuck) await sleep(10);
      // Four items are asked about in turn, so that jobs queue up behind each other on each.
      const item = items[4 * Math.floor(i / (4 * JOBS_PER_ITEM)) + i % 4];
      const delivery = item.comment(`@agent ${dice.weighted({ go: 88, fail: 5, stumble: 5, hang: 2 })}`);
      while (await stage.deliver(delivery).catch(() => 0) !== 202 && !stuck) await sleep(50);
    }
  }
  async function kill(): Promise<void> {
    let [done, since] = [0, Date.now()];
    while (done < size.jobs || killed() < size.kills) {
      await sleep(dice.below(50));
      const now = await ended();
      if (now > done) [done, since] = [now, Date.now()];
      stuck = Date.now() - since > NO_PROGRESS;
      if (stuck) return;
      if (killed() === size.kills || done < killed() * size.jobs / (size.kills + 1) - 20) continue;
      const victim = dice.chance(1 / 3) ? 0 : 1 + dice.below(3);
      if (fleet[victim].code !== undefined) crashes.push(fleet[victim].output.slice(-500));
      // Its successor starts at once, while a dead worker's cleanup process is still at work.
      fleet[victim].stop("SIGKILL");
      await fleet[victim].child.status;
      kills[victim ? "workers" : "postern"]++;
      fleet[victim] = starters[victim]();
      await ready(victim);
    }
  }
  await Promise.all([ask(), kill()]);
  crashes.push(...fleet.filter(({ code }) => code !== undefined).map(({ output }) => output.slice(-500)));
  await Promise.all(fleet.map((process) => process.stop()));

  const { counts, faults } = await audit(yard, items, size.jobs);
  return {
    counts: { "kills of postern": kills.postern, "kills of workers": kills.workers, ...counts },
    faults: { ...faults, crashes },
  };
}

async function audit(yard: Yard, items: { number: number }[], expected: number): Promise<Result> {
  const history = await readHistory(yard.store, { after: 0, limit: 10_000_000 });
  const queued = history.filter(({ outcome }) => outcome === "queued");
  const ids = queued.flatMap(({ jobs }) => jobs ?? []);
  const records = await readJobs(yard.store, ids);
  const finished = new Set(await yard.lines("finished"));
  const starts: string[][] = await Promise.all(items.map(({ number }) => yard.lines(`item-${number}`)));
  const startsOf = Map.groupBy(starts.flat(), (id) => id);
  const places = new Map(ids.map((id, place) => [id, place]));
  const overtook = (id: string, i: number, all: string[]): boolean =>
    i > 0 && Number(places.get(id)) < Number(places.get(all[i - 1]));
  const endings = history.filter(({ outcome }) => outcome === "succeeded" || outcome === "failed");
  const comments: string[] = items.flatMap(answers);
  const attemptsEndedBy = (reason: string): number => history.filter((line) => line.reason === reason).length;
  return {
    counts: {
      "jobs": ids.length,
      "succeeded": records.filter(({ state }) => state === "succeeded").length,
      "failed": records.filter(({ state }) => state === "failed").length,
      "attempts cut by a kill": attemptsEndedBy("worker-lost"),
      "attempts timed out": attemptsEndedBy("timeout"),
    },
    faults: {
      "missing or extra": Array(Math.abs(expected - records.length)).fill("a job"),
      "unfinished": records.filter(isUnfinished),
      "ended twice": repeated(endings.flatMap(({ jobs }) => jobs ?? [])),
      "overlapped": await yard.lines("overlaps"),
      "out of order": starts.flatMap((onItem) => onItem.filter(overtook)),
      "run too often": records.filter(({ id, attempts }) =>
        attempts > 2 || (startsOf.get(id)?.length ?? 0) > attempts
      ),
      "succeeded unrun": records.filter(({ id, state }) => state === "succeeded" && !finished.has(id)),
      "comments posted twice": postedTwice(comments),
    },
  };
}
