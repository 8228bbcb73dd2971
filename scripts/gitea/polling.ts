// Polling alone, with no webhook and no secret.
import { equal } from "../../tests/support/assert.ts";
import { nextSecond } from "../../tests/support/stage.ts";
import { pause, type People, Project } from "./project.ts";
import { requestsOn, RULES } from "./requests.ts";

/** One more than a poller reads without asking which have moved. */
const MANY = 11;

export async function polling(people: People): Promise<void> {
  const project = await Project.create(people, "owner/polled");
  await using stage = await project.stage({ poll: true }, RULES);
  await stage.arm();
  const expected: string[] = [];
  for (const { story, job, act } of requestsOn(project, people)) {
    await act();
    await pause();
    const { output } = await stage.run(["poll", "--once"]);
    expected.push(job);
    equal(await stage.queued(), expected.toSorted(), `${story}:\n${output}`);
    console.log(`ok  ${story}: ${job}`);
    await nextSecond();
  }
  await pollOrganisation(people);
}

async function pollOrganisation(people: People): Promise<void> {
  const { call } = people.owner;
  await call("POST", "/orgs", { username: "fleet" });
  const project = await Project.create(people, "fleet/busy");
  for (let i = 1; i < MANY; i++) await call("POST", "/orgs/fleet/repos", { name: `quiet-${i}` });
  await using stage = await project.stage({});
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const cycle = async (): Promise<{ repos: number; fetched: number; notModified: number }> =>
    await (await stage.run(["poll", "--once", "--repo", "fleet/*", "--label", "agent"])).logged("poll_cycle");

  equal((await cycle()).repos, MANY);
  await pause();
  await project.open(people.writer, ["agent"]);
  const { fetched, notModified } = await cycle();
  equal([await stage.queued(), fetched + notModified < MANY], [["fix#1"], true]);
  console.log(
    `ok  --repo fleet/* --label agent reads ${fetched + notModified} of ${MANY} repositories for a job`,
  );
}
