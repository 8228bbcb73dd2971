// Both doors. Gitea does not send a delivery again, so whatever happens while postern is dead is polling's to find.
import { equal } from "../../tests/support/assert.ts";
import { nextSecond, type Process } from "../../tests/support/stage.ts";
import { pause, type People, Project } from "./project.ts";
import { requestsOn, RULES } from "./requests.ts";

export async function outage(people: People): Promise<void> {
  // Each request is made once with postern running, and once with it dead.
  for (const parity of [0, 1]) await killForEveryOther(people, parity);
}

async function killForEveryOther(people: People, parity: number): Promise<void> {
  const project = await Project.create(people, `owner/outage-${parity}`);
  await using stage = await project.stage({ webhook: true, poll: true }, RULES);
  await project.addHook(stage);
  await stage.arm();

  const expected: string[] = [];
  let postern: Process | undefined;
  for (const [place, { story, job, act }] of requestsOn(project, people).entries()) {
    const dropped = place % 2 === parity;
    if (dropped) await postern?.stop("SIGKILL");
    else postern = await stage.serve();
    await act();
    if (!dropped) await stage.awaitJobs(expected.length + 1);
    await pause();
    const { output } = await stage.run(["poll", "--once"]);
    expected.push(job);
    equal(await stage.queued(), expected.toSorted(), `${story}:\n${postern?.output}${output}`);
    equal((await stage.jobs()).at(-1).trigger.deliveryId.startsWith("poll-"), dropped, story);
    console.log(`ok  ${story}, ${dropped ? "its webhook dropped" : "by webhook and then polled"}: ${job}`);
    await nextSecond();
  }
}
