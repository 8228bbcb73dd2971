// A store that has gone back may not know of an attempt. The worker that made it does, and writes it again.
import type { Message } from "../../store/queue.ts";
import type { JobStore } from "../change.ts";
import { readJobRow } from "../read.ts";
import { isUnfinished, type JobRecord } from "../record.ts";
import { jobKey, jobRow, joining } from "../rows.ts";

/** Whether `stored` is from before the attempt with which `started` began. */
export function predates(stored: JobRecord | undefined, started: JobRecord): boolean {
  if (!stored) return true;
  const laterRetries = (started.retries ?? 0) - (stored.retries ?? 0);
  return laterRetries ? laterRetries > 0 : isUnfinished(stored) && stored.attempts < started.attempts;
}

/** Makes the job run again in the store's eyes, if the store has lost its start. Tells whether it had. */
export async function reinstate(
  { store, clock }: JobStore,
  started: JobRecord,
  message: Message,
): Promise<boolean> {
  const { id, attempts, retries, startedAt } = started;
  for (;;) {
    const row = await readJobRow(store, id);
    if (!predates(row?.value, started)) return false;
    const now = clock.now();
    const hasItsPlace = row && row.value.retries === retries;
    const version = await store.commit({
      expect: [[jobKey(id), row?.version]],
      put: [jobRow(started, now)],
      append: hasItsPlace ? [] : joining(started, now),
      // Another producer's job may have no `kind`, and the queue needs a name for it.
      enqueue: [{ id, data: { ...message.data, kind: started.origin.forge } }],
      move: { id, step: "reinstate", at: startedAt ?? now, attempts, ban: started.withdrawn },
    });
    if (version) return true;
  }
}
