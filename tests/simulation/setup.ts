// What a seed decides before its story begins.
import { FORGES } from "./forges.ts";
import { HOUR, MINUTE, SECOND } from "./model/past.ts";

const BOT = "dependabot[bot]";
/** The account that rules want assigned, or asked for a review. */
export const HELPER = "helper";
/** A writer and a stranger, whom `on.actors` lists. */
export const LISTED = ["listed-writer", "listed-stranger"];

/** Whatever is in `given` overrides the seed's choice. */
export function chooseSetup(dice, given = {}) {
  const { chance, pick } = dice;
  const { forge } = { forge: pick(Object.keys(FORGES)), ...given };
  const can = (what) => !FORGES[forge].cannot.includes(what);
  const doors = pick(["webhook", "poll", "poll", "both", "both"]);
  // One postern that never fails, on a forge whose reads are current. Only there is order promised.
  const steady = chance(0.15);
  const rate = (...rates) => pick([0, ...rates]);
  const unlessSteady = (value) => steady ? 0 : value;
  const rules = chooseRules(dice, can);
  return {
    forge,
    steady,
    hooks: doors !== "poll",
    polls: doors !== "webhook",
    store: chance(0.25) ? "valkey" : "embedded",
    repos: pick([1, 1, 1, 2, 3, 12]),
    app: can("app") && chance(0.3),
    ownToken: chance(0.15),
    instances: steady ? 1 : pick([1, 1, 2]),
    maxJobsPerItem: pick([10, 10, 3]),
    pageSize: pick([100, 100, 4]),
    rules,
    /** Some instances have only these rules, or only the last repository. */
    narrow: !steady && chance(0.3) &&
      (chance(0.5) ? { scope: true } : { flows: someFlows(rules, dice, FORGES[forge].traits) }),
    hostile: chance(0.15),
    quirks: FORGES[forge].quirks(dice),
    /** How stale a read may be, how late a row may show, and how wrong postern's clock, in milliseconds. */
    lag: can("lag") ? unlessSteady(rate(0, 3000, 40_000)) : 0,
    late: unlessSteady(rate(0, 5000, 120_000)),
    skew: unlessSteady(rate(0, 0, 30 * SECOND, 10 * MINUTE, 3 * HOUR)),
    /** Chances, for each delivery, request, store operation or step of the story. */
    faults: {
      drop: rate(0.1, 0.5),
      double: rate(0.3),
      delay: rate(0.3),
      error: rate(0.05, 0.25),
      limit: unlessSteady(rate(0, 0.02)),
      storeError: unlessSteady(rate(0, 0.02)),
      crash: unlessSteady(rate(0.005, 0.03)),
      clockStep: rate(0.1),
    },
    ...given,
  };
}

/** A rule for every update hears what a more particular one would, so rules that lack that one make a second job. */
function someFlows(rules, { chance }, { everyUpdateIsPush }) {
  const hearsEveryUpdate = ({ on }) => everyUpdateIsPush && on.action?.includes("synchronize");
  return rules.filter((rule, i) => (i === 1 || chance(0.3)) && !hearsEveryUpdate(rule)).map(({ run }) =>
    run.flow
  );
}

/** In GitHub's words. */
function chooseRules({ chance, pick }, can) {
  const pull = (action, more) => ({ type: "pull_request", action, ...more });
  const limit = () => chance(0.15) && { maxPerDay: pick([2, 4]) };
  const draft = () => chance(0.2) && { draft: chance(0.3) };
  const labels = [{ any: ["agent"] }, { any: ["agent", "ready"], none: ["wip"] }, {
    all: ["agent", "ready"],
  }];
  const pushes = [["opened", "synchronize", "reopened"], ["opened", "synchronize"], ["synchronize"]];
  const wanted = [
    { type: "label", ...pick(labels), ...limit() },
    { type: "label", any: ["Docs"] },
    {
      type: "comment",
      phrase: "@agent",
      ...chance(0.2) && { in: pick([["comment"], ["body", "review"]]) },
      ...limit(),
    },
    pull(["labeled"], pick([{ any: ["agent"] }, { any: ["agent"], none: ["wip"] }])),
    pull(["review_requested"], { reviewers: [HELPER] }),
    pull(["ready_for_review"]),
    pull(pick([...pushes, ["opened"], ["opened", "reopened"]]), draft()),
    pull(["review_submitted"], {
      ...can("reviewWithVerdict") && chance(0.3) && { reviewState: ["changes_requested"] },
      ...draft(),
    }),
    { type: "issue", action: ["assigned"], assignees: [HELPER] },
    { type: "issue", action: ["closed"], ...chance(0.4) && { number: pick([1, 2]), once: true } },
    pull(["closed"]),
    ...chance(0.3) ? [{ type: "issue", action: ["opened"] }] : [],
  ];
  const people = () => chance(0.12) ? { actors: LISTED } : can("bots") && chance(0.3) && { bots: [BOT] };
  return wanted.filter((_, i) => i < 2 || chance(0.8)).map((on, i) => ({
    on: { ...on, ...people() },
    run: { flow: `flow-${i}`, ...!on.once && chance(0.2) && { replicas: 2 } },
  }));
}
