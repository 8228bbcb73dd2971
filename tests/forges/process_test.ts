// Real processes, with no GitHub credential, against a simulated forge on loopback.
import { equal, match } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { Azure } from "./support/azure.ts";
import { NO_GITHUB } from "./support/forge.ts";
import { Forgejo } from "./support/forgejo.ts";
import { GitLab } from "./support/gitlab.ts";
import { GitLab as GitLabModel } from "./support/gitlab/mod.ts";

/** All three forges, each under its own path of one server. */
async function threeForges() {
  const reactedOn = new Set();
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { url, method, headers } = request;
    const forge = forges.find((forge) => url.startsWith(forge.url));
    const body = await request.text() || undefined;
    const answer = await forge.fetch(url.replace(`/${forge.name}`, ""), { method, headers, body });
    if (method !== "GET" && /reactions|award_emoji/.test(url) && answer.ok) reactedOn.add(forge);
    return answer;
  });
  const forges = [GitLab, Forgejo, Azure].map((Simulated) =>
    new Simulated(`http://127.0.0.1:${server.addr.port}/${Simulated.name.toLowerCase()}`)
  );
  const stage = await Stage.start({
    triggers: forges.flatMap((forge) => forge.triggers),
    env: Object.assign({ ...NO_GITHUB }, ...forges.map((forge) => forge.env)),
  });
  const close = () => Promise.all([stage[Symbol.asyncDispose](), server.shutdown()]);
  return { forges, stage, reactedOn, [Symbol.asyncDispose]: close };
}

async function ask(stage, forge, options) {
  const response = await fetch(forge.request(forge.comment("@agent go", options), { port: stage.port }));
  equal(await response.json(), { status: "accepted" });
}

for (const command of ["serve", "run"]) {
  test(`${command} takes all three forges without a GitHub credential`, async () => {
    await using world = await threeForges();
    const { forges, stage } = world;
    const postern = await stage.serve([command]);
    match((await postern.logged("receiver_started")).message, /at \/gitlab, \/forgejo, \/azure$/);
    for (const forge of forges) await ask(stage, forge);
    const jobs = await stage.awaitJobs(3);
    equal(jobs.map((job) => `${job.id.slice(0, 3)}${job.kind}`).sort(), [
      "az-azure",
      "fj-forgejo",
      "gl-gitlab",
    ]);
    await until(() => world.reactedOn.size === 3, () => postern.output);
    equal(await postern.stop(), 0);
    equal(postern.lines.filter((line) => line.level === "warn"), []);
  });
}

test("why and doctor cover the three forges", async () => {
  await using world = await threeForges();
  const { forges, stage } = world;
  const postern = await stage.serve();
  for (const forge of forges) await ask(stage, forge, { by: forge.stranger });
  await postern.logged("dropped", 3);
  const items = ["acme/apps/web#7", "acme/web#7", "https://dev.azure.com/acme/Acme%20Shop/_workitems/edit/7"];
  for (const why of await Promise.all(items.map((item) => stage.run(["why", item])))) {
    match(why.stdout, /no write access/);
  }
  const doctor = await stage.run(["doctor"]);
  equal(doctor.code, 0, doctor.output);
  equal(doctor.stdout.match(/send every event that the rules need/g).length, 3);
});

test("a token that the only forge rejects is exit code 2", async () => {
  await using world = await threeForges();
  const unset = Object.fromEntries(
    world.forges.flatMap(({ env }) => Object.keys(env)).map((name) => [name, ""]),
  );
  for (const forge of world.forges) {
    const setting = `${forge.name.toUpperCase()}_TOKEN`;
    world.stage.setTriggers(forge.triggers);
    const postern = await world.stage.run(["serve"], { env: { ...unset, ...forge.env, [setting]: "wrong" } });
    equal(postern.code, 2);
    match(postern.stderr, new RegExp(`rejected the credential.*401.*check ${setting}`));
  }
});

test("run --repo --label polls a GitLab that has only a token", async () => {
  await using gitlab = new GitLabModel().listen();
  const { item } = gitlab.createRepo("acme/apps/web").openIssue({ by: gitlab.stranger });
  const env = {
    ...NO_GITHUB,
    GITLAB_URL: gitlab.url,
    GITLAB_TOKEN: gitlab.token,
  };
  await using stage = await Stage.start({ triggers: [], env });
  await Deno.remove(`${stage.dir}/triggers.json`);
  const flags = ["--repo", "acme/apps/web", "--label", "agent"];
  equal((await stage.run(["poll", "--once", ...flags])).code, 0);
  item.label("agent");
  const postern = stage.spawn(["run", ...flags]);
  const [job] = await stage.awaitJobs(1);
  equal([job.kind, job.repo, job.target.number], ["gitlab", "acme/apps/web", 1]);
  await until(() => item.awards.some(({ name }) => name === "eyes"));
  equal(await postern.stop(), 0);
});

test("status says that an Azure service hook is on probation", async () => {
  await using world = await threeForges();
  const { forges, stage } = world;
  forges[2].hooks[0].status = "onProbation";
  await stage.serve();
  await until(async () => /workitem.created is on probation/.test((await stage.run(["status"])).stdout));
});
