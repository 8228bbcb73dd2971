import { Journal } from "../../src/history/journal.ts";
import { readHistory } from "../../src/history/history.ts";
import { queueing } from "../../src/jobs/queueing.ts";
import { readJob } from "../../src/jobs/read.ts";
import { Tracker } from "../../src/jobs/tracker.ts";
import { systemClock } from "../../src/system/clock.ts";
import { silentLog } from "../../src/system/log.ts";
import { Settings } from "../../src/config/settings.ts";
import { readStorage } from "../../src/config/storage.ts";
import { openStore } from "../../src/store/open.ts";
import { testEachStore } from "../support/site.ts";
import { fromSource, ROOT, Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";

export const WORK_FROM_SOURCE = [...fromSource(["--allow-all"]).slice(0, -1), `${ROOT}/src/work.ts`];

/** A stage whose store is open, so that jobs can be queued and watched without a postern. */
export class Yard {
  workCommand = WORK_FROM_SOURCE;
  #clients = [];

  static async start(kind, options = {}) {
    const yard = new Yard();
    const stage = yard.stage = await Stage.start({ store: kind, ...options });
    const embedded = {
      kind: "embedded",
      database: `${stage.dir}/.postern/state.db`,
      queueFile: stage.queueFile,
    };
    const storage = stage.valkey ? readStorage(new Settings(stage.env)) : embedded;
    yard.store = await openStore(storage, { clock: systemClock, log: silentLog });
    yard.jobStore = { store: yard.store, clock: systemClock, journal: new Journal(yard.store, silentLog) };
    yard.tracker = new Tracker(yard.jobStore);
    return yard;
  }

  /** Queues one request as intake does. Several ids are its replicas. */
  queue(
    ids,
    { number = 1, flow = "fix", repo = "acme/web", repoId = "7", forge = "github", target, at = Date.now() } =
      {},
  ) {
    const data = { kind: forge, repo, target: { type: "issue", number, ...target }, flow };
    const jobs = [ids].flat().map((id) => ({ id, data }));
    const line = {
      ...{
        at,
        door: "webhook",
        forge,
        delivery: `d-${jobs[0].id}`,
        event: "issues.labeled",
      },
      ...{ outcome: "queued", ms: 1, repo, repoId, type: "issue", number, flow, jobs: [ids].flat() },
      request: { key: `k-${jobs[0].id}` },
    };
    return this.jobStore.journal.commit(queueing(jobs, line), line);
  }

  /** Starts `postern-work` with a shell script as its program. */
  work(script, flags = [], options) {
    return this.spawnWorker([...flags, "--", "sh", "-c", script], options);
  }

  spawnWorker(args, options) {
    const postern = this.stage.command;
    this.stage.command = this.workCommand;
    try {
      return this.stage.spawn(args, options);
    } finally {
      this.stage.command = postern;
    }
  }

  job(id) {
    return readJob(this.store, id);
  }

  /** Waits until the job is in `state`, and gives its record. */
  reaches(id, state, { follow = false } = {}) {
    let job;
    return until(async () => {
      if (follow) await this.tracker.catchUp();
      job = await this.job(id);
      return job?.state === state && job;
    }, () => `${id} to be ${state}, not ${JSON.stringify(job)}`);
  }

  async story(id) {
    return (await readHistory(this.store, { term: id, after: 0, limit: 100 })).map(({ outcome }) => outcome)
      .join(" ");
  }

  /** The lines of a file that programs write in the worker's directory. */
  lines(name) {
    return Deno.readTextFile(`${this.stage.dir}/${name}`).then(
      (text) => text.split("\n").slice(0, -1),
      () => [],
    );
  }

  awaitLines(name, count) {
    return until(async () => {
      const lines = await this.lines(name);
      return lines.length >= count && lines;
    }, `${count} lines in ${name}`);
  }

  touch(name) {
    Deno.writeTextFileSync(`${this.stage.dir}/${name}`, "");
  }

  /** A queue or a worker of the BullMQ library. */
  bull(Kind, ...parts) {
    const connection = { host: "127.0.0.1", port: this.stage.valkey.port };
    const options = typeof parts.at(-1) === "object" ? parts.pop() : {};
    this.#clients.push(new Kind("pi-jobs", ...parts, { connection, ...options }).on("error", () => {}));
    return this.#clients.at(-1);
  }

  async [Symbol.asyncDispose]() {
    await Promise.allSettled(this.#clients.map((client) => client.close(true)));
    await this.store.close().catch(() => {});
    await this.stage[Symbol.asyncDispose]();
  }
}

export function testInYard(name, check) {
  testEachStore(name, async (kind) => {
    await using yard = await Yard.start(kind);
    await check(yard, yard.stage);
  });
}

/** A zombie, which nobody has reaped, does not run. */
export async function isRunning(pid) {
  const { stdout } = await new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] }).output();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}

/** A worker of the BullMQ library that a test moves step by step. */
export class ManualWorker {
  #worker;
  #bull;
  #client;

  constructor(yard, bull) {
    this.#bull = bull;
    this.#client = yard.stage.valkey.client;
    this.#worker = yard.bull(bull.Worker, null, { autorun: false, lockDuration: 600_000 });
  }

  async take() {
    return await this.#worker.getNextJob(crypto.randomUUID(), { block: false }) ?? undefined;
  }

  succeed(job) {
    return job.moveToCompleted(null, job.token, false);
  }

  fail(job) {
    return job.moveToFailed(new Error("no budget"), job.token, false);
  }

  failForGood(job, reason = "no budget") {
    return job.moveToFailed(new this.#bull.UnrecoverableError(reason), job.token, false);
  }

  /** The worker dies, and its lock runs out. */
  lose(job) {
    return this.#client.del(`bull:pi-jobs:${job.id}:lock`);
  }

  /** One check marks a job, and the next moves it. */
  async checkForStalls() {
    for (let i = 0; i < 2; i++) {
      await this.#client.del("bull:pi-jobs:stalled-check");
      await this.#worker.moveStalledJobsToWait();
    }
  }
}
