import type { Store } from "../../store/store.ts";
import type { Presence } from "../presence.ts";
import { connectionProblem, forgeWarnings } from "./connections.ts";
import { instanceProblems, ruleProblems, upkeepProblems } from "./instances.ts";
import { pollingProblem } from "./polling.ts";
import type { Problem } from "./problem.ts";
import { unwritableStore } from "./store.ts";
import { doorProblem } from "./webhooks.ts";

/** Whatever may keep a request from reaching the gate, or from matching there. Worst first. */
export async function obstaclesOf(store: Store, presence: Presence): Promise<Problem[]> {
  const { connections, doors } = presence;
  const unwritable = await unwritableStore(store, presence);
  return withoutRepeats([
    ...unwritable ? [unwritable] : instanceProblems(presence),
    ...connections.flatMap((one) => {
      const problem = connectionProblem(one) ?? pollingProblem(one, presence);
      return problem ? { ...problem, connection: one.id } : [];
    }),
    ...ruleProblems(presence),
    ...upkeepProblems(presence),
    ...connections.flatMap(forgeWarnings),
    ...(await Promise.all(doors.map((door) => doorProblem(store, door, presence)))).flat(),
  ]);
}

/** Instances that share their settings share their problems. */
export const withoutRepeats = (problems: Problem[]): Problem[] => [
  ...new Map(problems.map((problem) => [problem.text, problem])).values(),
];
