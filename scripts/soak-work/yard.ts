// What both trials share.
import { Yard } from "../../tests/jobs/support.ts";
import { PROGRAMS } from "../release/project.ts";

export interface Result {
  counts: Record<string, number>;
  faults: Record<string, unknown[]>;
}

/** A store and a simulated GitHub, for the bundled programs. `now` is GitHub's clock. */
export async function startYard(store: string, now: () => number = Date.now): Promise<Yard> {
  const github = { limits: { core: Infinity }, log: false, now };
  const env = { POSTERN_FEEDBACK: "comments", POSTERN_HISTORY_LIMIT: "10000000" };
  const yard = await Yard.start(store, { github, env });
  [yard.stage.command, yard.workCommand] = Object.values(PROGRAMS).map((
    { flags, bundle },
  ) => [Deno.execPath(), "run", "--no-config", ...flags, bundle]);
  return yard;
}

export const repeated = <T>(values: T[]): T[] =>
  [...Map.groupBy(values, (value) => value)].filter(([, all]) => all.length > 1).map(([value]) => value);

/** Each of postern's comments ends with a marker of its own. */
export const postedTwice = (comments: string[]): unknown[] =>
  repeated(comments.map((body) => /<!--.*-->/.exec(body)?.[0]));
