import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { freePort } from "../support/ports.ts";
import { test, testEachStore } from "../support/site.ts";
import { nextSecond, Stage } from "../support/stage.ts";
import { MINUTE } from "../support/story.ts";
import { until } from "../support/wait.ts";
import { answers, isWrite } from "./scene.ts";

const env = { POSTERN_FEEDBACK: "comments" };

testEachStore("poll --once answers before it exits, and two more at once repeat nothing", async (store) => {
  await using stage = await Stage.start({ store, env });
  const issue = stage.repo.openIssue().item;
  await stage.arm();
  const { comment } = issue.comment("@agent go");
  await stage.run(["poll", "--once"]);
  equal([comment.reactions.contents, answers(issue).length], [["eyes"], 1]);
  await Promise.all([stage.run(["poll", "--once"]), stage.run(["poll", "--once"])]);
  equal(stage.github.traffic.log.filter(isWrite).length, 2);
});

test("a forge that hangs on feedback delays neither the next job nor a stop", async () => {
  await using stage = await Stage.start({ env });
  stage.github.intercept = (request) => isWrite(request) ? new Promise(() => {}) : undefined;
  const postern = await stage.serve();
  await stage.deliver(stage.repo.openIssue().item.comment("@agent go"));
  await until(() => stage.github.traffic.log.some(isWrite));
  await stage.deliver(stage.repo.openIssue().item.comment("@agent go"));
  await stage.awaitJobs(2);
  equal(await postern.stop(), 0);
});

for (const [store, arrives] of [["embedded", true], ["valkey", false]]) {
  test(`two instances follow a kill -9 during a post that ${arrives ? "arrives" : "is lost"} (${store})`, async () => {
    let ahead = 0;
    await using stage = await Stage.start({ store, env, github: { now: () => Date.now() + ahead } });
    const { github } = stage;
    const first = await stage.serve();
    github.intercept = async ({ method, endpoint }) => {
      if (method !== "POST" || !endpoint.endsWith("/comments")) return;
      github.intercept = undefined;
      await first.stop("SIGKILL");
      return arrives ? undefined : faults.serverError();
    };
    const issues = [stage.repo.openIssue().item, stage.repo.openIssue().item];
    const asked = issues.map((issue) => issue.comment("@agent go"));
    for (const delivery of asked) await stage.deliver(delivery);
    await first.exited;

    // Claims run out, and posts settle, by the forge's clock.
    ahead = 6 * MINUTE;
    await Promise.all(
      [0, 1].map(() => stage.serve(["serve"], { env: { RECEIVER_PORT: String(freePort()) } })),
    );
    const finds = () =>
      github.traffic.log.filter(({ method, endpoint }) => method === "GET" && endpoint.endsWith("/comments"));
    await until(() => finds().length && issues.every((issue) => answers(issue).length));
    await nextSecond().then(nextSecond);
    equal(issues.map((issue) => answers(issue).length), [1, 1]);
    equal(asked.map(({ comment }) => comment.reactions.contents), [["eyes"], ["eyes"]]);
  });
}
