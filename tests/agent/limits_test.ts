// A rule's limits, with agents that print what the real ones do, on a clock that runs fast.
import { readLimits } from "../../src/agent/limits.ts";
import { StallWatch } from "../../src/agent/stall-watch.ts";
import { MINUTE } from "../../src/system/clock.ts";
import { equal, match } from "../support/assert.ts";

/** Tells a watch `news` every second, and gives the minute in which it gave up and why. */
async function stallOf(longestIdle, news) {
  let seconds = 0;
  const { promise, resolve } = Promise.withResolvers();
  const clock = {
    async sleep() {
      await undefined;
      if (++seconds === 3600) resolve([60]);
      watch.hear(news(seconds));
    },
  };
  using watch = new StallWatch(longestIdle, clock);
  watch.signal.addEventListener(
    "abort",
    () => resolve([Math.round(seconds / 60), watch.signal.reason.detail]),
  );
  return await promise;
}

Deno.test("an agent that only reconnects is stopped after three minutes, and that is named", async () => {
  const [minute, detail] = await stallOf(
    undefined,
    () => ({ isProgress: false, trouble: "Reconnecting... 2/5" }),
  );
  equal(minute, 3);
  match(detail, /cannot reach its model: Reconnecting/);
});

Deno.test("an agent that gets through now and then, or only thinks, is left alone", async () => {
  equal(await stallOf(undefined, (second) => ({ isProgress: second % 120 === 0, trouble: "Retrying" })), [
    60,
  ]);
  equal(await stallOf(undefined, () => ({ isProgress: false })), [60]);
});

Deno.test("idleTimeoutMinutes counts from the last progress", async () => {
  equal(await stallOf(5 * MINUTE, (second) => ({ isProgress: second <= 120 })), [7, "no progress for 5 min"]);
});

Deno.test("a rule's limits are read as it may write them", () => {
  const agent = { name: "pi", cannotEnforce: () => [] };
  const run = {
    maxCostUsd: "1.50",
    maxMinutes: 10,
    idleTimeoutMinutes: 4,
    stallTimeoutMinutes: 0,
    maxTurns: null,
  };
  const { maxCostUsd, time, idle, maxTurns } = readLimits(run, agent);
  equal([maxCostUsd, time, idle, maxTurns], [1.5, 10 * MINUTE, 4 * MINUTE, undefined]);
  equal(readLimits({ provider: "a", model: "b", models: ["a/b"] }, agent).model, "b");
});
