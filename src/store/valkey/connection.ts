import { isIP } from "node:net";
import { Redis } from "ioredis";
import type { ValkeyAddress } from "../../config/storage.ts";
import { SECOND } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";

const COMMAND_TIMEOUT = 5 * SECOND;
const RECONNECT_GAP = SECOND / 4;
const DEMOTION_GAP = 5 * SECOND;

/** Failures to connect that waiting will not mend, and what will. */
const ADVICE: [RegExp, string][] = [
  [
    /^(WRONGPASS|NOAUTH|NOPERM|ERR (AUTH|invalid password|DB index|SELECT))/,
    "check VALKEY_URL and VALKEY_PASSWORD",
  ],
  [/certificate|UnknownIssuer/i, "check the host in VALKEY_URL, and name a private CA's file in DENO_CERT"],
];

/** Servers on which the promise cannot be kept, by what `INFO` says. */
const UNSUITABLE: [RegExp, (found: string) => string][] = [
  [
    /^redis_version:((?:[1-5]|6\.[01])\.\S+)/m,
    (version) =>
      `is Redis ${version}, which lacks commands that postern needs: use Valkey, or Redis 6.2 or later`,
  ],
  [
    /^maxmemory_policy:(allkeys\S*)/m,
    (policy) => `has maxmemory-policy ${policy}, which silently drops events and jobs: set it to noeviction`,
  ],
  [
    /^(?:redis|server)_mode:(sentinel)/m,
    () => "is a Sentinel, which holds no data: set VALKEY_URL to an address that always leads to the primary",
  ],
  [
    /^cluster_enabled:(1)/m,
    () => "is in cluster mode, which the queue's keys do not allow: use a single primary",
  ],
];

/** A connection that fails at once while the server is away, and comes back by itself. */
export async function connectValkey(
  address: ValkeyAddress,
  patience: number,
  system: System,
): Promise<Redis> {
  const { label, tls, ...options } = address;
  let demotedAt = -Infinity;
  const redis = new Redis({
    ...options,
    // Hosted servers choose their certificate by this name.
    tls: tls ? { servername: isIP(options.host) ? undefined : options.host } : undefined,
    protocol: 2,
    enableOfflineQueue: false,
    maxRetriesPerRequest: 0,
    commandTimeout: COMMAND_TIMEOUT,
    // A connection that went silent, as after a failover, is replaced rather than waited for.
    socketTimeout: 2 * COMMAND_TIMEOUT,
    retryStrategy: () => RECONNECT_GAP,
    // The name may lead to the new primary by now. In between, reads still work.
    reconnectOnError({ message }): boolean {
      if (!message.includes("READONLY") || performance.now() - demotedAt < DEMOTION_GAP) return false;
      demotedAt = performance.now();
      return true;
    },
  });
  try {
    await untilReady(redis, label, patience, system);
    const fault = await whyUnsuitable(redis, label);
    if (fault) throw new UsageError(fault);
  } catch (error) {
    redis.disconnect();
    throw error;
  }
  logOutages(redis, label, system);
  return redis;
}

async function untilReady(redis: Redis, label: string, patience: number, { clock }: System): Promise<void> {
  let reason = "no answer";
  let refusal: UsageError | undefined;
  const waiting = new AbortController();
  redis.once("ready", () => waiting.abort()).on("error", (error) => {
    reason = messageOf(error);
    const advice = ADVICE.find(([sign]) => sign.test(reason))?.[1];
    if (!advice) return;
    refusal ??= new UsageError(`cannot use Valkey at ${label} (${reason}): ${advice}`);
    waiting.abort();
  });
  await clock.sleep(patience, waiting.signal);
  if (refusal) throw refusal;
  if (redis.status !== "ready") throw new Error(`cannot reach Valkey at ${label}: ${reason}`);
}

async function whyUnsuitable(redis: Redis, label: string): Promise<string | undefined> {
  // Some hosted servers hide this.
  const info = await redis.info().catch(() => "");
  for (const [sign, describe] of UNSUITABLE) {
    const found = sign.exec(info);
    if (found) return `Valkey at ${label} ${describe(found[1])}`;
  }
}

/** One line when the server goes and one when it is back, however many tries lie between. */
function logOutages(redis: Redis, label: string, { log }: System): void {
  let away = false;
  redis.on("error", (error) => {
    if (!away) log.warn("valkey_unreachable", { valkey: label, reason: messageOf(error) });
    away = true;
  }).on("ready", async () => {
    if (!away) return;
    away = false;
    log.info("valkey_reconnected", { valkey: label });
    const message = await whyUnsuitable(redis, label);
    if (message) log.warn("valkey_unfit", { message });
  });
}
