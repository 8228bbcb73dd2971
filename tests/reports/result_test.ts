// A job's result on the command line.
import { endJob } from "../feedback/scene.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";

test("why and jobs show a result, as text that stays text and as JSON", async () => {
  await using stage = await Stage.start({ store: "valkey" });
  await using rig = await Rig.start({ store: "valkey" });
  for (const _ of [1, 2]) await rig.deliver(rig.repo.openIssue().item.label("agent"));
  const [good, bad] = (await rig.jobs()).sort((a, b) => a.target.number - b.target.number).map(({ id }) =>
    id
  );
  const answer = "One\n\x1b[2JTwo";
  const result = { answer, url: "https://example.com/pull/9", costUsd: 0.5, delivered: "pull-request" };
  await endJob(rig, good, { result });
  await endJob(rig, bad, {
    state: "failed",
    reason: "step-failed",
    step: "pushing",
    result: { url: "javascript:1" },
  });
  const says = async (...args) => (await stage.run(args, { env: { VALKEY_URL: rig.valkey.url } })).stdout;

  for (const text of [await says("why", "acme/web#1"), await says("jobs", good)]) {
    match(
      text,
      /opened a pull request, cost \$0\.50\n.*https:\/\/example\.com\/pull\/9\n[^]*│ One\n *│ \\u001b\[2JTwo\n/,
    );
  }
  for (const text of [await says("why", "acme/web#2"), await says("jobs")]) {
    match(text, /failed at the step “pushing”/);
    doesNotMatch(text, /javascript|Two/);
  }
  equal(JSON.parse(await says("why", good, "--json")).jobRecords[0].result, result);
  const { jobs } = JSON.parse(await says("jobs", "--json"));
  equal(
    [good, bad].map((id) => jobs.find((job) => job.id === id)).map(({ step, result }) => [step, result]),
    [
      [undefined, result],
      ["pushing", {}],
    ],
  );
});
