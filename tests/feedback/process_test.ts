import { equal } from "../support/assert.ts";
import { test, testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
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
