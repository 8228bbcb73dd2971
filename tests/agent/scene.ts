import { QUIET } from "../../src/cli/quiet.ts";
import { Settings } from "../../src/config/settings.ts";
import { readStorage } from "../../src/config/storage.ts";
import { jobsIn } from "../../src/jobs/read.ts";
import { JOB_STATES } from "../../src/jobs/record.ts";
import { openStore } from "../../src/store/open.ts";
import { test } from "../support/site.ts";
import { until } from "../support/wait.ts";
import { Forge } from "./forge.ts";

export const LABEL = [{ type: "label", any: ["agent"] }, "fix"];
export const PHRASE = [{ type: "comment", phrase: "/agent" }, "reply"];

/** A forge, a postern that serves it, and what the tests of `--agent` do with them. */
export async function startScene(name, options = {}) {
  const forge = await Forge.start(name, { rules: [LABEL, PHRASE], ...options });
  const { server, stage } = forge;
  const postern = await forge.serve();
  const jobs = async () => {
    const embedded = {
      kind: "embedded",
      database: `${stage.dir}/.postern/state.db`,
      queueFile: stage.queueFile,
    };
    const store = await openStore(stage.valkey ? readStorage(new Settings(stage.env)) : embedded, QUIET);
    const found = await Promise.all(JOB_STATES.map((state) => jobsIn(store, state, 100)));
    await store.close();
    return found.flat();
  };
  return Object.assign(forge, {
    postern,
    jobs,
    /** Starts a worker whose agent is a shell script. */
    agent: (script, flags = [], options = undefined) =>
      forge.work(["--agent", "sh", "--backoff", "0", ...flags, "--", "-c", script], options),
    issue: (fields) =>
      server.ago(60_000, () => forge.repo.openIssue({ title: "Greet people", ...fields }).item),
    /** Waits for the worker's `count`th job to end, and gives the record of the job that did. */
    async ended(worker, count = 1) {
      const isEnd = ({ event }) => /^job_(succeeded|failed|cancelled)$/.test(event);
      const { jobId } = await until(() => {
        if (worker.code !== undefined) throw new Error(worker.output);
        return worker.lines.filter(isEnd)[count - 1];
      }, () => `a job's end in:\n${postern.output}${worker.output}`);
      return (await jobs()).find(({ id }) => id === jobId);
    },
    output: ({ output }) => Deno.readTextFileSync(output.slice(output.indexOf(":") + 1)),
    /** What the credential's account has written on `item`. */
    answersOn: (item) =>
      (item.comments ?? item.notes).filter(({ author, system }) => author === server.agent && !system)
        .map(({ history, body }) => history?.latest.body ?? body),
  });
}

export function testOn(names, title, options, body) {
  for (const name of [names].flat()) {
    test(`${name}: ${title}`, async () => {
      await using scene = await startScene(name, options);
      await body(scene);
    });
  }
}
