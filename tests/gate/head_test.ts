// How `on.head` is checked and worded. The contract stories show it at work.
import { deadRules } from "../../src/doctor/dead-rules.ts";
import { condition } from "../../src/doctor/words.ts";
import { equal, match, rejects } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { rule, test } from "../support/site.ts";

const onReview = (head) => rule({ type: "pull_request", action: ["review_submitted"], head }, "revise");

test("a rule with on.head is dead only behind one that takes all of its branches", async () => {
  const triggers = [["agent/*"], ["agent/fix-*"], ["*"], undefined].map(onReview);
  await using rig = await Rig.start({ triggers });
  const { policy } = rig.plan.rulebook;
  equal(deadRules(policy).map(({ message }) => message.split(" ")[0]), ["triggers[1]"]);
  match(condition(policy.rules[0]), /only from the repository's own branch "agent\/\*"/);
  equal(new Set(policy.rules.map(({ id }) => id)).size, 4);
});

test("on.head refuses what no branch can be called, and rules for issues", async () => {
  const onLabel = rule({ type: "label", any: ["agent"], head: ["agent/*"] }, "fix");
  for (
    const bad of [...[[], "agent/*", ["refs/heads/main"], ["stan:main"], [" main"]].map(onReview), onLabel]
  ) {
    await rejects(Rig.start({ triggers: [bad] }), /on\.head/);
  }
});
