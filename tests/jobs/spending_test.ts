// What jobs cost, and the daily budget.
import { readBudget } from "../../src/cli/work/budget.ts";
import { readValue } from "../../src/config/settings.ts";
import { changeJob } from "../../src/jobs/change.ts";
import { cancel, decideAndChange, retry } from "../../src/jobs/control.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { progressKey } from "../../src/jobs/saved-costs.ts";
import { nextDayAt, pruneSpending, readSpending } from "../../src/jobs/spending.ts";
import { beginning, ending } from "../../src/jobs/worker/attempt.ts";
import { DailyBudget } from "../../src/jobs/worker/budget.ts";
import { releaseJobs } from "../../src/jobs/worker/deaths.ts";
import { Dispatcher } from "../../src/jobs/worker/dispatcher.ts";
import { DAY, systemClock } from "../../src/system/clock.ts";
import { silentLog } from "../../src/system/log.ts";
import { equal, match, throws } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { testInYard, Yard } from "./support.ts";

const POLICY = { attempts: 2, backoff: 0 };
const FAILURE = { reason: "exit-code" };
const dayOf = (time) => new Date(time).toISOString().slice(0, 10);

/** Gives the yard a clock that runs, and whose `ahead` the test can raise. */
function movableClock(yard) {
  const clock = { ...systemClock, ahead: 0, now: () => Date.now() + clock.ahead };
  return yard.jobStore.clock = clock;
}

const begin = ({ jobStore }, id) =>
  decideAndChange(jobStore, id, (job) => beginning(job, "w", "host:file", jobStore.clock.now()));

async function attempt(yard, id, end) {
  await begin(yard, id);
  const row = await readJobRow(yard.store, id);
  const change = ending(row.value, end, POLICY, Date.now());
  // As when an answer is lost, and the commit is made again.
  for (let i = 0; i < 2; i++) await changeJob(yard.jobStore, row, change);
}

testInYard("each increase of a cost counts once, on its day, however the attempt ends", async (yard) => {
  const clock = movableClock(yard);
  await yard.queue("a");
  await yard.queue("b", { repo: "Acme/Shop floor", flow: "reply" });
  await yard.queue("c", { number: 3 });
  await attempt(yard, "a", { failure: FAILURE, result: { costUsd: 0.1 } });
  clock.ahead = DAY;
  await attempt(yard, "a", {
    failure: { ...FAILURE, step: "pushing" },
    result: { costUsd: 0.3, answer: "old" },
  });
  const { step, result } = await retry(yard.jobStore, "a");
  equal([step, result], [undefined, { costUsd: 0.3 }]);
  // A total that has fallen is not counted again when it rises.
  await attempt(yard, "a", { failure: FAILURE, result: { costUsd: 0.2 } });
  await attempt(yard, "a", { result: { costUsd: 0.3 } });

  await begin(yard, "b");
  await cancel(yard.jobStore, "b");
  await decideAndChange(
    yard.jobStore,
    "b",
    (job) => ending(job, { failure: FAILURE, result: { costUsd: 2 } }, POLICY, 0),
  );
  const running = await begin(yard, "c");
  await yard.store.commit({ put: [{ key: progressKey("c"), value: { costs: { 1: 0.5 } } }] });
  await releaseJobs(yard.jobStore, "w", [running], { attempts: 1 });

  const usd = (usd) => ({ usd, jobsWithoutCost: 0 });
  equal(await readSpending(yard.store, clock.now()), {
    today: usd(2.7),
    total: usd(2.8),
    days: [{ day: dayOf(clock.now()), ...usd(2.7) }, { day: dayOf(Date.now()), ...usd(0.1) }],
    repos: [{ forge: "github", repo: "Acme/Shop floor", ...usd(2) }, {
      forge: "github",
      repo: "acme/web",
      ...usd(0.8),
    }],
    flows: [{ flow: "reply", ...usd(2) }, { flow: "fix", ...usd(0.8) }],
    budget: undefined,
  });
  await pruneSpending(yard.store, Date.now() + 30 * DAY);
  equal((await readSpending(yard.store, clock.now())).total, usd(2.7));
});

testInYard("a job that ran and reported no cost counts as one, until it reports one", async (yard) => {
  const today = async () => (await readSpending(yard.store, Date.now())).today;
  for (const [number, id] of ["a", "never-ran", "free", "absurd"].entries()) {
    await yard.queue(id, { number: number + 1 });
  }
  await cancel(yard.jobStore, "never-ran");
  await attempt(yard, "free", { result: { costUsd: 0 } });
  for (let i = 0; i < 2; i++) {
    await attempt(yard, "a", { failure: { ...FAILURE, isFinal: true } });
    await cancel(yard.jobStore, "a");
    await retry(yard.jobStore, "a");
  }
  equal(await today(), { usd: 0, jobsWithoutCost: 1 });
  await attempt(yard, "a", { result: { costUsd: 1 } });
  await attempt(yard, "absurd", { result: { costUsd: 1e300 } });
  equal(await today(), { usd: 1_000_001, jobsWithoutCost: 0 });
});

testInYard("past the budget no worker starts a job, until the next day", async (yard) => {
  const clock = movableClock(yard);
  const [stop, warnings] = [new AbortController(), []];
  const log = { ...silentLog, warn: (event) => warnings.push(event) };
  let ran = 0;
  const runner = () => Promise.resolve({ result: { costUsd: 1 } }).finally(() => ran++);
  for (let number = 1; number <= 4; number++) await yard.queue(`j${number}`, { number });
  const start = (id) => {
    const self = { id, host: "here", concurrency: 1, ...POLICY };
    const budget = new DailyBudget(yard.jobStore, 2, log);
    return new Dispatcher(yard.jobStore, self, runner, undefined, budget).run(stop.signal, log);
  };
  const workers = [start("one")];
  await until(() => warnings.length === 1);
  workers.push(start("two"));
  await until(() => warnings.length === 2);
  equal([ran, warnings, (await yard.job("j3")).state], [2, ["budget_spent", "budget_spent"], "waiting"]);

  clock.ahead = nextDayAt(Date.now()) - Date.now();
  await yard.reaches("j3", "succeeded");
  await yard.reaches("j4", "succeeded");
  stop.abort();
  await Promise.all(workers);
});

test("a worker publishes its budget, and jobs shows the costs", async () => {
  await using yard = await Yard.start("embedded");
  for (const id of ["free", "a", "b"]) await yard.queue(id);
  const script = `[ $POSTERN_JOB_ID = free ] || echo '{"costUsd": 1.75}' > "$POSTERN_RESULT"`;
  await yard.work(script, [], { env: { POSTERN_MAX_USD_PER_DAY: "$1.50" } }).logged("budget_spent");
  const stoppedUntil = nextDayAt(Date.now());
  const { budget } = await readSpending(yard.store, Date.now());
  equal(budget, { maxUsdPerDay: 1.5, stoppedUntil, stoppedWorkers: 1, workers: 1 });
  const { stdout } = await yard.stage.run(["jobs"]);
  match(stdout, /^a +succeeded .* \$1\.75 [^]*^b +waiting/m);
  match(
    stdout,
    /today \(UTC\): \$1\.75 \(1 job reported no cost\), of a budget of \$1\.50[^]*jobs wait until midnight/,
  );
});

Deno.test("a budget is read as people write it", () => {
  const read = (text) => readValue("POSTERN_MAX_USD_PER_DAY", text, readBudget);
  const written = ["20", " $7.50 ", "'12 USD'", "5$", "7,50", "1,000.5", ".5", "0.005", "0", "US$ 3", ""];
  equal(written.map(read), [20, 7.5, 12, 5, 7.5, 1000.5, 0.5, 0.005, 0, 3, undefined]);
  for (const text of ["-1", "ten", "€5", "1.000", "1e3", "$", "0x10", "Infinity", "1,00,0", "."]) {
    throws(() => read(text), /POSTERN_MAX_USD_PER_DAY: expected an amount of US dollars/, text);
  }
});
