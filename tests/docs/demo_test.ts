import { delimiter } from "node:path";
import { scratch } from "../../scripts/release/project.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Process, ROOT } from "../support/stage.ts";
import { until } from "../support/wait.ts";

function startDemo(args, env = {}) {
  const options = {
    cwd: ROOT,
    env: { NO_COLOR: "1", ...env },
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  };
  return new Process(
    new Deno.Command(Deno.execPath(), { args: ["task", "demo", ...args], ...options }).spawn(),
  );
}

function hasResults({ stdout }) {
  match(
    stdout,
    /pull request #3:\s+Accept a \+ in an address\s+Closes #1[^]*\n {3}\+export .*\[\\w\.\+\]\+@/,
  );
  match(stdout, /got its answer:[^]*It uses ";", in export\.js/);
}

test("the demo leads to a pull request and an answer, in the sandbox, and its links lead somewhere", async () => {
  const demo = startDemo(["--dashboard"]);
  await using _ = { [Symbol.asyncDispose]: () => demo.stop() };
  const [, dashboard] = await until(() => {
    if (demo.code !== undefined) throw new Error(demo.output);
    return demo.stdout.match(/on the dashboard: (\S+)/);
  }, () => demo.output);
  match(demo.stdout, /It runs in the sandbox/);
  hasResults(demo);
  equal(
    [...demo.stdout.matchAll(/^ {3}(\w+) +acme\/web(#\d) +(\w+)/gm)].map((line) => line.slice(1).join(" ")),
    [
      "webhook #1 queued",
      "poll #1 duplicate",
      "webhook #1 refused",
      "poll #1 duplicate",
      "poll #2 queued",
      "webhook #2 duplicate",
      "worker #1 running",
      "worker #1 succeeded",
      "worker #2 running",
      "worker #2 succeeded",
    ],
  );
  const jobs = demo.stdout.split("\n").filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  equal(jobs.map(({ flow, target }) => [flow, target.number]), [["fix", 1], ["reply", 2]]);
  match(demo.stdout, /#1, labelled +👀 🚀\n.*on #2 +👀 🚀\n.*stranger's comment +no answer\n/);

  const read = async (url) => {
    const response = await fetch(url);
    equal(response.status, 200, url);
    return await response.text();
  };
  const shown = [
    demo.stdout,
    await read(`${dashboard}api/decisions`),
    await read(`${dashboard}api/webhook/status`),
  ];
  const links = new Set(shown.join("\n").match(/http:\/\/127\.0\.0\.1:\d+\/[\w/#-]*/g));
  const pages = (await Promise.all([...links].map(read))).join();
  for (const words of ["Login fails", "which separator", "diff --git"]) ok(pages.includes(words), words);
});

test("where the sandbox does not work, the demo says so and goes on", async () => {
  using folder = scratch();
  Deno.writeTextFileSync(`${folder.path}/bwrap`, "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const demo = startDemo([], { PATH: [folder.path, Deno.env.get("PATH")].join(delimiter) });
  equal(await demo.exited, 0, demo.output);
  match(demo.stdout, /There is no sandbox here/);
  hasResults(demo);
});

test("the demo gives help, and names an unknown option or a missing git", async () => {
  using folder = scratch();
  Deno.symlinkSync(Deno.execPath(), `${folder.path}/deno`);
  const cases = [
    [["--help"], 0, /^Usage: deno task demo/m],
    [["--fast"], 2, /no option --fast/],
    [[], 2, /git is not installed/],
  ];
  for (const [args, code, words] of cases) {
    const demo = startDemo(args, { PATH: folder.path });
    equal(await demo.exited, code, demo.output);
    match(demo.output, words);
  }
});
