// What a rule's `run` puts in a job.
import type { Run } from "./rule.ts";

/** The `dataVersion` that pi-dispatch's worker must read for each field. An older one leaves the job waiting. */
const DATA_VERSIONS: Record<string, number> = {
  excludeExtensions: 3,
  excludeExtensionTools: 3,
  idleTimeoutMinutes: 4,
  stallTimeoutMinutes: 4,
  maxMinutes: 4,
  modelSelection: 7,
  privateEndpoints: 8,
  secretFiles: 9,
};

type Condition = { after?: string; profile?: string };
type Amount = number | string;

/** A limit of 0 is off. */
const lower = (a: Amount, b: Amount): Amount => (Number(a) || Infinity) <= (Number(b) || Infinity) ? a : b;
const either = (a: string[], b: string[]): string[] => [...new Set([...a, ...b])];
const both = (a: string[], b: string[]): string[] => a.filter((item) => b.includes(item));

function allConditions(a: Condition[], b: Condition[]): Condition[] {
  const conditions = [...a, ...b];
  const times = conditions.flatMap(({ after }) => after ?? []).sort((x, y) => Date.parse(x) - Date.parse(y));
  const profiles = new Set(conditions.flatMap(({ profile }) => profile ?? []));
  return [
    ...times.slice(-1).map((after) => ({ after })),
    ...profiles.values().map((profile) => ({ profile })),
  ];
}

/** The fields that limit a job, each with the way to honour two values at once. */
const LIMITS: Record<string, (own: never, named: never) => unknown> = {
  maxCostUsd: lower,
  maxTurns: lower,
  maxMinutes: lower,
  idleTimeoutMinutes: lower,
  stallTimeoutMinutes: lower,
  excludeTools: either,
  excludeExtensions: either,
  excludeExtensionTools: either,
  models: both,
  waitFor: allConditions,
  packages: (own: boolean, named: boolean) => own && named,
  with: (own: object, named: object) => ({ ...own, ...named }),
};

/** `own`, with the flow of `named` and the limits of both. */
export function joined(own: Run, named: Run): Run {
  const run: Run = { ...own, flow: named.flow };
  for (const [field, join] of Object.entries(LIMITS)) {
    const value = named[field] ?? undefined;
    // Permission to install packages is a grant, and only the asking rule's grants count.
    if (value === undefined || value === true) continue;
    run[field] = (own[field] ?? undefined) === undefined ? value : join(own[field] as never, value as never);
  }
  // pi-dispatch's worker refuses the two together.
  if (run.waitFor) delete run.replicas;
  return run;
}

/** Whether some model is left that both allow. */
export function mayBeJoined(own: Run, named: Run): boolean {
  const { models } = joined(own, named);
  return !Array.isArray(models) || models.length > 0;
}

/** The fields that go to the top level of a job. */
export function jobFields(
  { kind: _, replicas: __, repository: ___, flow, ...rest }: Run,
): Record<string, unknown> {
  const fields = Object.entries(rest).filter(([, value]) => value !== null);
  const dataVersion = Math.max(...fields.map(([field]) => DATA_VERSIONS[field] ?? 1));
  return { flow, ...Object.fromEntries(fields), ...dataVersion > 1 && { dataVersion } };
}
