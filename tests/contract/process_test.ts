// Real processes, against simulated forges on loopback.
import { doesNotMatch, equal } from "../support/assert.ts";
import { freePort } from "../support/ports.ts";
import { test, testEachStore } from "../support/site.ts";
import { nextSecond } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { startStage } from "./face.ts";
import { FORGE_NAMES } from "./forges.ts";
import { LABEL } from "./story.ts";

const TITLES = { github: "GitHub", gitlab: "GitLab", forgejo: "Forgejo" };

/** Each gives the settings that break one forge. */
const TROUBLES = {
  "is unreachable": (settings) => replace(settings, /_URL$/, `http://127.0.0.1:${freePort()}`),
  "rejects its credential": (settings) => replace(settings, /_(PAT|TOKEN)$/, "revoked"),
};

const replace = (settings, name, value) => ({ [Object.keys(settings).find((key) => name.test(key))]: value });

for (const [trouble, breaking] of Object.entries(TROUBLES)) {
  for (const name of FORGE_NAMES) {
    test(`while ${name} ${trouble} from the start, the other forges go on and status names it`, async () => {
      await using stage = await startStage(FORGE_NAMES, { rules: [LABEL] });
      const ill = stage.faces.find((face) => face.name === name);
      const well = stage.faces.filter((face) => face !== ill);
      const repos = new Map(stage.faces.map((face) => [face, face.server.createRepo("acme/web")]));
      const ask = (face) => face.post(repos.get(face).openIssue().item.label("agent"), stage.port);

      const postern = stage.spawn(["run"], { env: breaking(ill.settings()) });
      await postern.logged("poll_cycle", well.length);
      for (const face of [ill, ...well]) equal(await ask(face), 202);
      const jobs = await stage.awaitJobs(well.length);
      equal(jobs.map(({ kind }) => kind).sort(), well.map(({ name }) => name).sort());

      let problems;
      await until(async () => {
        const status = JSON.parse((await stage.run(["status", "--json"])).stdout);
        problems = JSON.stringify(status.problems);
        return status.health === "attention" && problems.includes(TITLES[name]);
      }, () => `${name} among ${problems}`);
      for (const face of well) doesNotMatch(problems, new RegExp(TITLES[face.name]));
      equal(await postern.stop(), 0);

      // What it took in meanwhile has waited.
      stage.spawn(["serve"]);
      equal((await stage.awaitJobs(3)).at(-1).kind, name);
    });
  }
}

testEachStore(
  "two pollers with different --repo and a slow API make 100 jobs of 100 labels",
  async (store) => {
    await using stage = await startStage(["github"], { store, rules: [LABEL], repos: [] });
    const [{ server }] = stage.faces;
    const [web] = ["acme/web", "acme/api"].map((name) => server.createRepo(name));
    equal((await stage.run(["poll", "--once", "--repo", "acme/web"])).code, 0);
    await nextSecond();
    for (let i = 0; i < 100; i++) web.openIssue().item.label("agent");

    // The access lookup is answered only after the other poller has started, and met all 100 in the inbox.
    const [asked, answered] = [Promise.withResolvers(), Promise.withResolvers()];
    server.intercept = ({ endpoint }) => {
      if (!endpoint.endsWith("/permission")) return;
      asked.resolve();
      return answered.promise;
    };
    const busy = stage.spawn(["poll", "--repo", "acme/web"]);
    await asked.promise;
    const idle = stage.spawn(["poll", "--repo", "acme/api"]);
    equal((await idle.logged("poll_cycle")).waiting, 100);
    answered.resolve();

    const jobs = await stage.awaitJobs(100);
    equal([jobs.length, new Set(jobs.map(({ target }) => target.number)).size], [100, 100]);
    equal([await busy.stop(), await idle.stop()], [0, 0]);
    doesNotMatch(busy.output + idle.output, /out-of-scope|"held"[,}]/);
  },
);
