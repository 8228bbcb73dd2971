// A job's progress in the reports, with a real postern-work beside a real postern.
import { WORK_FROM_SOURCE } from "../jobs/support.ts";
import { match } from "../support/assert.ts";
import { freePort } from "../support/ports.ts";
import { testEachStore } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";

testEachStore("status, why, log and the metrics follow jobs to their ends", async (store) => {
  const port = freePort();
  await using stage = await Stage.start({ store, env: { POSTERN_DASHBOARD_PORT: String(port) } });
  const server = await stage.serve(["serve", "--dashboard"]);
  for (const _ of [1, 2]) await stage.deliver(stage.repo.openIssue().item.label("agent"));
  const [, { id }] = (await stage.awaitJobs(2)).sort((a, b) => a.target.number - b.target.number);
  await stage.deliver(stage.repo.openIssue().item.comment("@agent go"));
  await server.logged("enqueued", 3);
  const says = async (...args) => (await stage.run(args)).stdout;
  const metrics = async () => await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  match(await says("why", "acme/web#2"), /\nJobs\n +waiting +gh-\S+ \(flow fix\): queued /);

  const postern = stage.command;
  stage.command = WORK_FROM_SOURCE;
  stage.spawn(["--attempts", "1", "--flow", "fix", "--", "sh", "-c", "exit $((POSTERN_NUMBER - 1))"]);
  stage.command = postern;
  await until(async () =>
    /state="succeeded"} 1\n[^]*state="failed"} 1\n/.test(
      (await metrics()).replace(/^postern_jobs_total.*/gm, ""),
    )
  );
  match(await metrics(), /^postern_jobs_total\{forge="github",flow="fix",state="failed"\} 1$/m);
  match(await metrics(), /^postern_healthy 0$/m);

  const [status, why, log] = await Promise.all([says("status"), says("why", "acme/web#2"), says("log", id)]);
  match(status, /Needs attention[^]*flow “reply” wait[^]*1 job has failed, on acme\/web#2.*exit code 1/);
  match(status, /Jobs +1 waiting, 1 succeeded, 1 failed/);
  match(why, new RegExp(`running [^]*failed +${id} .*1 attempt, ran [^]*postern retry ${id}\n$`));
  match(why, /added the label “agent”/);
  match(log, /queued [^]*running .*attempt 1[^]*failed .*exit-code/);

  await stage.run(["cancel", id]);
  await stage.run(["cancel", "acme/web#3"]);
  match(await says("status"), /All is well/);
  match(await metrics(), /^postern_healthy 1$/m);
});
