// The three verdicts, and how several combine.

export const MUST = { job: "must", why: "asked by a writer" };
export const may = (why) => ({ job: "may", why });
export const mustNot = (why) => ({ job: "must-not", why });
/** Without a job, the event has to be among the held ones. */
export const orHeld = (verdict) => ({ ...verdict, held: true });

/** For conditions that all have to hold. */
export function strictest(verdicts) {
  const doubts = verdicts.filter((verdict) => verdict && verdict.job !== "must");
  const worst = doubts.find(({ job }) => job === "must-not") ?? doubts[0] ?? MUST;
  return { ...worst, held: doubts.length > 0 && doubts.every(({ held }) => held) };
}
