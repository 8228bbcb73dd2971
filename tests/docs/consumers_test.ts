// Runs the consumers exactly as docs/how-to/write-a-worker.md shows them.
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Process, ROOT, Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";

const page = Deno.readTextFileSync(`${ROOT}/docs/how-to/write-a-worker.md`);
const blocks = (language) =>
  [...page.matchAll(/^```(\w+)\n([^]*?)^```/gm)].filter((m) => m[1] === language).map((m) => m[2]);
const [TAKE, RENAME] = blocks("bash");
const [WORKER] = blocks("js");
// Set it to try the loops on Bash 3.2; on macOS that is the default.
const BASH = Deno.env.get("TEST_BASH") ?? "/bin/bash";
const HOSTILE = '$(touch pwned) `touch pwned` \\n "q" %s\n* é';

async function consume(store, command) {
  await using stage = await Stage.start({ store });
  const script = (name, text) =>
    Deno.writeTextFileSync(`${stage.dir}/${name}`, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  script("my-program", "cat >>ran.jsonl");
  script("postern", `exec ${stage.command.map((word) => `'${word}'`).join(" ")} "$@"`);
  await stage.serve();
  const [program, ...args] = command(stage);
  const env = {
    BASH_COMPAT: "3.2",
    PATH: `${stage.dir}:${Deno.env.get("PATH")}`,
    VALKEY_URL: stage.valkey?.url ?? "",
  };
  const consumer = new Process(
    new Deno.Command(program, { args, env, cwd: stage.dir, stdout: "piped", stderr: "piped" }).spawn(),
  );
  const read = (name) => Deno.readTextFile(`${stage.dir}/${name}`).catch(() => "");
  const ran = async () => (await read("ran.jsonl")).split("\n").slice(0, -1).map((line) => JSON.parse(line));
  try {
    const comments = [1, 2, 3].map(() => stage.repo.openIssue({ title: HOSTILE }).item.comment("@agent go"));
    for (const comment of comments) await stage.deliver(comment);
    await until(async () => (await ran()).length >= 3, () => `three jobs to run: ${consumer.output}`);
    equal(
      (await ran()).map(({ id, target }) => [id, target.title]).sort(),
      comments.map(({ commentId }) => [`gh-poll-c${commentId}`, HOSTILE]),
    );
    await until(async () => !(await stage.jobs()).length);
  } finally {
    consumer.stop("SIGKILL");
    // A `take` that outlives its loop ends after one more job.
    if (!stage.valkey) await stage.deliver(stage.repo.openIssue().item.comment("@agent go"));
    await consumer.exited;
  }
}

test("the take loop runs each job once", () => consume("embedded", () => [BASH, "-c", TAKE]));

test("the rename loop runs each job once", () => consume("embedded", () => [BASH, "-c", RENAME]));

for (const library of ["bullmq", "bullmq-5"]) {
  test(`the worker runs each job once on ${library}`, () =>
    consume("valkey", ({ dir }) => {
      Deno.writeTextFileSync(`${dir}/worker.js`, WORKER.replace('"bullmq"', `"${library}"`));
      return [Deno.execPath(), "run", "-A", `--config=${ROOT}/deno.json`, "worker.js"];
    }));
}
