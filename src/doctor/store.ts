import { dirname } from "node:path";
import { locateRules, type RuleFlags } from "../config/rulebook.ts";
import type { Settings, Values } from "../config/settings.ts";
import { readStorage, type Storage, type ValkeyAddress } from "../config/storage.ts";
import { askToRetry } from "../doors/poll/failure.ts";
import { fail, failures, type Finding, ok, outage, warn } from "../forges/doctor/finding.ts";
import { commandOf, type FeedbackEvidence } from "../health/evidence.ts";
import { type Instance, liveInstances } from "../health/heartbeat.ts";
import { AGENT_CHECK_KEY, type AgentCheck } from "../jobs/result.ts";
import { readStatus, type Status } from "../reports/status.ts";
import { duration } from "../reports/units.js";
import { readPollSeconds } from "../service/plan.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../system/clock.ts";
import { UsageError } from "../system/errors.ts";
import { exists, mayAccess } from "../system/files.ts";
import type { System } from "../system/system.ts";
import { listed, plural } from "../system/text.ts";
import { tryWriting, valkeyShortage } from "./disk.ts";

const PATIENCE = 2 * SECOND;

/** How a postern was started. */
export interface Invocation {
  mode?: Instance["mode"];
  flags: RuleFlags;
  overrides?: Values;
  /** As somebody might have typed it. */
  commandLine?: string;
}

const isUnmade = (storage: Storage): boolean => storage.kind === "embedded" && !exists(storage.database);

/** Who uses the store. */
interface StoreUsers {
  /** Each different way in which a postern is running. */
  running: Invocation[];
  agentCheck?: AgentCheck;
}

/** `undefined` if the store cannot tell. */
export async function whatRuns(settings: Settings, system: System): Promise<StoreUsers | undefined> {
  let store: Store | undefined;
  try {
    const storage = readStorage(settings);
    if (settings.faultCount) return undefined;
    if (isUnmade(storage)) return { running: [] };
    store = await openStore(storage, system, PATIENCE);
    const invocations = (await liveInstances(store, system.clock.now())).map((one) =>
      invocationOf(one, settings)
    );
    return {
      running: [...new Map(invocations.map((one) => [one.commandLine, one])).values()],
      agentCheck: (await store.read<AgentCheck>(AGENT_CHECK_KEY))?.value,
    };
  } catch {
    // `checkStore` says why.
    return undefined;
  } finally {
    await store?.close();
  }
}

function invocationOf({ mode, rules, pollInterval }: Instance, settings: Settings): Invocation {
  const { flags = {}, file } = rules ?? {};
  // A postern on another machine may keep the same rules under another path.
  const isOther = file && file !== locateRules(settings).source && mayAccess("read", file) &&
    exists(file);
  const seconds = pollInterval && pollInterval / SECOND;
  const hasOwnInterval = seconds && seconds !== readPollSeconds(settings.with({}));
  const words = [
    commandOf(mode),
    ...flags.repos?.map((name) => `--repo ${name}`) ?? [],
    ...flags.labels?.map((name) => `--label ${name}`) ?? [],
    ...flags.flow ? [`--flow ${flags.flow}`] : [],
    ...isOther ? [`--triggers ${file}`] : [],
    ...hasOwnInterval ? [`--interval ${seconds}`] : [],
  ];
  const overrides = {
    ...isOther && { PI_TRIGGERS_FILE: file, POSTERN_TRIGGERS: "" },
    ...hasOwnInterval && { POLL_INTERVAL_SECONDS: String(seconds) },
  };
  return { mode, flags, overrides, commandLine: words.join(" ") };
}

/** The store, the queue and the instances that use them. It creates no database. */
export async function* checkStore(storage: Storage, system: System): AsyncGenerator<Finding> {
  let store: Store | undefined;
  try {
    const unwritable = storage.kind === "embedded" && foldersOf(storage).map(tryWriting).find(Boolean);
    if (unwritable) return yield unwritable;
    if (storage.kind === "embedded" && isUnmade(storage)) {
      yield ok(
        "store",
        `${storage.database} will be made at the first start; jobs will go to ${storage.queueFile}`,
      );
      return yield warn("running", "postern has not run here yet", "Start it with postern run.");
    }
    store = await openStore(storage, system, PATIENCE);
    await store.verify();
    yield storage.kind === "valkey"
      ? await checkPersistence(storage.address, system)
      : ok("store", `SQLite in ${storage.database}`);
    yield* checkWork(store, system.clock.now());
    await askToRetry(store, system.clock.now());
  } catch (error) {
    if (error instanceof UsageError) return yield* failures("store", error, "Correct that, and check again.");
    const fix = storage.kind === "valkey"
      ? "Start Valkey, or correct VALKEY_URL."
      : `Check the owner of ${storage.database}, and the space on its disk.`;
    yield outage("store", error, fix);
  } finally {
    await store?.close();
  }
}

/** Where the database and the queue file are, or will be made. */
const foldersOf = ({ database, queueFile }: Storage & { kind: "embedded" }): string[] => [
  ...new Set(
    [database, queueFile].map((file) => exists(dirname(file)) ? dirname(file) : "."),
  ),
];

async function checkPersistence(address: ValkeyAddress, system: System): Promise<Finding> {
  const { connectValkey } = await import("../store/valkey/connection.ts");
  const redis = await connectValkey(address, PATIENCE, system);
  // Some hosted servers hide this.
  const info = await redis.info().catch(() => "").finally(() => redis.disconnect());
  const name = `Valkey at ${address.label}`;
  if (/^role:slave/m.test(info)) {
    return fail("store", `${name} is a replica`, "Point VALKEY_URL at the primary.");
  }
  const shortage = valkeyShortage(name, info);
  if (shortage) return shortage;
  if (!/^aof_enabled:0/m.test(info)) return ok("store", name);
  return warn(
    "store",
    `${name} keeps no append-only file, so a crash can lose jobs or repeat them`,
    "Start it with --appendonly yes --appendfsync always",
  );
}

/** What `postern status` would complain of, and an absent worker even before a job waits for it. */
async function* checkWork(store: Store, now: number): AsyncGenerator<Finding> {
  const { queue: { waiting, workers }, instances, polling, problems, headline } = await readStatus(
    store,
    now,
  );
  const findingOf = (subject: string, { text, advice, seeDoctor }: Status["problems"][number]): Finding => {
    const fix = seeDoctor ? "Mend the findings above, then see postern log." : advice;
    return { ...warn(subject, text.replace(/\.$/, ""), fix), headline };
  };

  const state = `${plural(waiting, "job")} waiting in ${store.queue.destination}`;
  const unattended = problems.find(({ code }) => code === "queue-unattended");
  if (unattended) yield findingOf("queue", unattended);
  else if (workers === 0) {
    const fix = "Start postern-work --agent claude, or another BullMQ worker such as pi-dispatch's.";
    yield warn("queue", `${state}, and no worker is connected`, fix);
  } else yield ok("queue", workers ? `${state}, with ${plural(workers, "worker")} connected` : state);

  if (instances.length) {
    const running = listed(instances.map(({ mode, version }) => `${commandOf(mode)} (${version})`));
    const late = polling?.delay
      ? `; a request in a dormant repository waits up to ${duration(polling.delay.dormant)}`
      : "";
    yield ok("running", running + late);
  }
  for (const { feedback } of instances) if (feedback) yield* refusedFeedback(feedback);
  for (const problem of problems) if (problem !== unattended) yield findingOf("running", problem);
}

/** Some forges reveal what a token may write only by refusing. A read-only one is a fault only if comments are wanted. */
function* refusedFeedback({ mode, failures }: FeedbackEvidence): Generator<Finding> {
  for (const { forge, reason } of failures.filter(({ forbidden }) => forbidden)) {
    const message = `${forge} refused the latest answer to a request (${reason})`;
    const fix = "Unless that item is locked, let the credential write on issues and pull requests.";
    yield mode === "comments" ? warn("feedback", message, fix) : ok("feedback", message);
  }
}
