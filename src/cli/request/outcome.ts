import { type Explanation, HOLDS, REFUSALS } from "../../gate/reasons.ts";
import type { Decision } from "../../history/decision.ts";
import { shellWord } from "../../reports/shell.ts";
import type { Store } from "../../store/store.ts";
import { listed } from "../../system/text.ts";

const REASONS: Record<string, Explanation | undefined> = { ...REFUSALS, ...HOLDS };

/** What came of a request for the item `name`, and the next step. */
export async function outcomeLines(store: Store, name: string, decision?: Decision): Promise<string[]> {
  const { outcome, jobs = [], reason = "", delivery } = decision ?? {};
  const means = REASONS[reason]?.means ?? reason;
  switch (outcome) {
    case "queued":
    case "coalesced":
      return [
        outcome === "queued"
          ? `Queued ${listed(jobs)}.`
          : `No new job was queued: ${jobs[0]} has not ended, and serves this request too.`,
        ...await store.queue.isPaused() ? ["Jobs are paused until: postern resume"] : [],
        `To watch it: postern output ${jobs[0]} --follow`,
      ];
    case "held":
      return [`Held [${reason}]. ${means}`, `To run it all the same: postern release ${delivery}`];
    case "refused":
      return [`Refused [${reason}]. ${means}`];
    default:
      return [
        "The request is stored, and waits to be decided by a running postern. Do not ask again.",
        `To see how it stands: postern why ${shellWord(name)}`,
      ];
  }
}
