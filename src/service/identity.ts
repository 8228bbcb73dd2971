import type { Connection, Identity } from "../forges/forge.ts";
import type { Lookups } from "../intake/lookups.ts";
import { SECOND } from "../system/clock.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";

const FIRST_GAP = 5 * SECOND;
const LONGEST_GAP = 30 * SECOND;

/** Finds out who postern is on a forge, through `patience` worth of outage. `undefined` if `signal` aborts. */
export async function awaitIdentity(
  connection: Connection,
  lookups: Lookups,
  patience: number,
  { clock, log }: System,
  signal: AbortSignal,
): Promise<Identity | undefined> {
  const { forge } = connection;
  const deadline = clock.now() + patience;
  for (let gap = FIRST_GAP; !signal.aborted; gap = Math.min(2 * gap, LONGEST_GAP)) {
    try {
      return await lookups.identity(connection);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      const reason = messageOf(error);
      if (clock.now() + gap > deadline) {
        log.warn("identity_retry_exhausted", { forge, reason });
        throw new Error(`cannot find out who postern is on ${forge}: ${reason}`);
      }
      log.warn("identity_retry", { forge, reason, seconds: gap / SECOND });
      await clock.sleep(gap, signal);
    }
  }
}
