import { equal, match } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Process, ROOT } from "../support/stage.ts";

test("deno task demo tells its story, and ends with two jobs run and their reactions", async () => {
  const options = { args: ["task", "demo"], cwd: ROOT, stdin: "null", stdout: "piped", stderr: "piped" };
  const demo = new Process(new Deno.Command(Deno.execPath(), options).spawn());
  equal(await demo.exited, 0, demo.output);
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
});
