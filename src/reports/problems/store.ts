// Whether the store can be read and written.
import { storeFailure } from "../../store/failure.ts";
import type { Store } from "../../store/store.ts";
import { messageOf } from "../../system/errors.ts";
import type { Presence } from "../presence.ts";
import { asClause, ASK_DOCTOR, type Problem } from "./problem.ts";

export function storeProblem(error: unknown, use: "read" | "written"): Problem {
  const { problem = messageOf(error), fix } = storeFailure(error) ?? {};
  return {
    code: use === "read" ? "store-unreadable" : "store-unwritable",
    text: `The store cannot be ${use}, so no request becomes a job: ${asClause(problem)}.`,
    ...fix ? { advice: `${fix[0].toUpperCase()}${fix.slice(1)}.` } : ASK_DOCTOR,
  };
}

/** A postern that cannot write cannot say so, and looks as if it had died. Repeating its last write tells which. */
export async function unwritableStore(store: Store, presence: Presence): Promise<Problem | undefined> {
  const { now, instances, silent } = presence;
  if (instances.length || !silent.length) return undefined;
  const trial = { key: "trial-write", value: { now, like: silent.at(-1) }, expires: now };
  return await store.commit({ put: [trial] }).then(
    () => undefined,
    (error) => storeProblem(error, "written"),
  );
}
