// The end of a job's output, as the store keeps it.
import { LONGEST_OUTPUT, readOutput } from "../../src/jobs/output.ts";
import { OutputSaver } from "../../src/jobs/worker/output-saver.ts";
import { OutputTail } from "../../src/jobs/worker/output-tail.ts";
import { secretsIn } from "../../src/jobs/worker/secrets.ts";
import { systemClock } from "../../src/system/clock.ts";
import { equal, match, ok } from "../support/assert.ts";
import { until } from "../support/wait.ts";
import { testInYard } from "./support.ts";

const KEY = 'sk-dummy/"0123456789abcdef';

function tailOf(...writes) {
  const tail = new OutputTail();
  tail.hide(() => secretsIn({ API_KEY: KEY, DATABASE_URL: "postgres://me:dummy%20password@db/app" }));
  const printer = tail.printer();
  writes.forEach(printer.write);
  printer.end();
  return tail.kept;
}

Deno.test("a secret is left out wherever the writes split it, and whatever comes between them", () => {
  const line = `key ${KEY} ends\r\n`;
  for (let cut = 0; cut <= line.length; cut++) {
    const tail = new OutputTail();
    tail.hide(() => [KEY]);
    const [stdout, stderr] = [tail.printer(), tail.printer()];
    stdout.write(line.slice(0, cut));
    stderr.write("warned\n");
    ok(!tail.kept.text.includes("sk-"));
    stdout.write(line.slice(cut));
    equal(tail.kept.text.split("\n").sort(), ["", "key [secret] ends", "warned"]);
  }
});

Deno.test("a secret is left out in colour, in JSON, in a URL and in base64", () => {
  const forms = [
    `${KEY.slice(0, 9)}\x1b[31m${KEY.slice(9)}\x1b[0m`,
    JSON.stringify({ key: KEY }),
    encodeURIComponent(KEY),
    ...["", "a:", "me:", "x"].map((before) => btoa(`${before}${KEY}\n`)),
    "dummy password",
  ];
  for (const form of forms) match(tailOf(form).text, /^.{0,8}\[secret\].{0,8}\n$/);
});

Deno.test("the tail is bounded, and no cut leaves half of a secret", () => {
  const lines = tailOf(...Array.from({ length: 5000 }, (_, i) => `line ${i}\n`));
  match(lines.text, /^line \d+\n[^]*line 4999\n$/);
  ok(lines.text.length <= LONGEST_OUTPUT && lines.text.length > LONGEST_OUTPUT - 20);
  const endless = KEY.repeat(20_000).match(/.{1,999}/g);
  match(tailOf(...endless).text, /^[^k]+$/);
  equal(tailOf("x".repeat(10 * LONGEST_OUTPUT)).text.length, LONGEST_OUTPUT);
});

Deno.test("the tail cannot drive a terminal", () => {
  equal(
    tailOf("\x1b]0;title\x07\x1b[2Ja\tb\x08\u202e\x9b\n10%\r", "50%\r\r", "\ndone\r").text,
    "a\tb\\u0008\\u202e\\u009b\n10%\n50%\ndone\n",
  );
});

Deno.test("only new lines cost a commit", async () => {
  let commits = 0;
  const [tail, store] = [new OutputTail(), { commit: () => Promise.resolve(++commits) }];
  const saver = new OutputSaver({ store, clock: systemClock }, { id: "a", attempts: 1 }, tail);
  await saver.save();
  equal(commits, 0);
  tail.printer().write("one\n");
  await saver.save();
  await saver.save();
  equal([commits, (await saver.end()).length], [1, 1]);
});

testInYard("output follows a job through its attempts, and jobs shows how it failed", async (yard, stage) => {
  Deno.writeTextFileSync(`${stage.dir}/.env`, "POSTERN_DASHBOARD_TOKEN=dummy-token-in-the-file\n");
  await yard.queue("a");
  await yard.queue("quiet", { number: 2 });
  const script = `[ $POSTERN_JOB_ID = quiet ] && exit; echo "try $POSTERN_ATTEMPT"; printf sk-dummy-
    until [ -e go ]; do sleep 0.05; done; echo 0123456789; cat .env; echo "401 Incorrect API key"; exit 1`;
  const follower = stage.spawn(["output", "acme/web#1", "--follow"]);
  await until(() => follower.stderr.includes("a is waiting"), () => follower.output);
  yard.work(script, ["--backoff", "0"], { env: { OPENAI_API_KEY: "sk-dummy-0123456789" } });
  await until(() => follower.stdout === "try 1\n", () => follower.output);
  yard.touch("go");

  const rest = "[secret]\nPOSTERN_DASHBOARD_TOKEN=[secret]\n401 Incorrect API key\n";
  equal([await follower.exited, follower.stdout], [0, `try 1\n${rest}try 2\n${rest}`]);
  match(follower.stderr, /a has failed \(exit code 1\)/);
  const file = Deno.readTextFileSync((await yard.job("a")).output.replace(/^[^:]*:/, ""));
  match(file, /^try 2\nsk-dummy-0123456789\n/);
  Deno.removeSync(`${stage.dir}/.postern/output`, { recursive: true });
  equal((await stage.run(["output", "a"])).output, `try 2\n${rest}`);
  match((await stage.run(["jobs"])).stdout, /^a +failed .*\n(.*│.*\n){2} +│ 401 Incorrect API key$/m);
  await yard.reaches("quiet", "succeeded");
  equal(await readOutput(yard.store, "quiet"), undefined);
});
