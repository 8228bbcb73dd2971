// What an agent cannot do, and what becomes of its work when something goes wrong.
import { equal, match, ok } from "../support/assert.ts";
import { until } from "../support/wait.ts";
import { LABEL, testOn } from "./scene.ts";

const KEY = "dummy-model-key-0123456789";
const GREETS = "echo hello > greet.txt; echo Greet the visitor";
const COSTS = `echo '{"costUsd": 0.25}' > "$POSTERN_RESULT"`;
const labelled = (scene, ...fields) => {
  const issue = scene.issue(...fields);
  return scene.deliver(issue.label("agent")).then(() => issue);
};

for (const store of ["embedded", "valkey"]) {
  testOn(
    "github",
    `the agent finds no token, and no way to the store on ${store}`,
    { store },
    async (scene) => {
      const { dir, valkey } = scene.stage;
      Deno.writeTextFileSync(`${dir}/.env`, `UNUSED=${scene.server.token}\n`);
      await labelled(scene);
      const forged = JSON.stringify({ id: "forged", kind: "github", repo: "acme/web" });
      const job = await scene.ended(scene.agent(`
      cat /proc/*/environ .git/config 2>/dev/null | grep -ac 'GITHUB_PA[T]=' | sed 's/^/tokens /'
      echo '${forged}' >> ${dir}/.postern/webhook-queue.jsonl
      curl -s -m 5 --noproxy '' -o /dev/null -w 'proxied %{http_code}\\n' http://127.0.0.1:${
        valkey?.port ?? scene.stage.port
      }/
      curl -s -m 5 --noproxy '*' -o /dev/null -w 'direct %{http_code}\\n' http://127.0.0.1:${scene.stage.port}/healthz
      { env; cat ${dir}/.env; } 2>/dev/null | grep -c -e GITHUB_PAT= -e VALKEY_URL= -e ^UNUSED= | sed 's/^/settings /'
    `));
      equal(job.result.answer, "tokens 0\nproxied 403\ndirect 000\nsettings 0");
      match(
        scene.output(job),
        /The sandbox blocked 127\.0\.0\.1:\d+\. To allow it: --allow-host 127\.0\.0\.1:\d+/,
      );
      equal((await scene.jobs()).length, 1);
    },
  );
}

testOn("github", "a key reaches neither the answer, nor the output, nor a commit", {}, async (scene) => {
  const issue = await labelled(scene);
  const script =
    'echo "It is $MODEL_KEY"; if [ "$POSTERN_FLOW" = reply ]; then echo "$MODEL_KEY" > key.txt; fi';
  const worker = scene.agent(script, ["--pass-env", "MODEL_KEY"], { env: { MODEL_KEY: KEY } });
  const asked = await scene.ended(worker);
  equal([asked.result.answer, scene.output(asked).includes(KEY)], ["It is [secret]", false]);
  equal((await scene.stage.run(["output", asked.id])).stdout, "It is [secret]\n");

  await scene.deliver(issue.comment("/agent save it"));
  const saved = await scene.ended(worker, 2);
  equal([saved.state, saved.step, saved.attempts, scene.branches()], ["failed", "collecting", 1, ["main"]]);
  ok(!JSON.stringify(saved).includes(KEY));
});

testOn(
  "github",
  "the forge's token does not reach the answer, however the agent came by it",
  {},
  async (scene) => {
    await labelled(scene);
    const job = await scene.ended(scene.agent(`echo "Found ${scene.server.token}"`));
    equal(job.result.answer, "Found [secret]");
  },
);

testOn(
  "github",
  "a login that was renewed during the run is still kept out of a commit",
  {},
  async (scene) => {
    const { dir } = scene.stage;
    const login = (accessToken) => JSON.stringify({ claudeAiOauth: { accessToken } });
    Deno.writeTextFileSync(`${dir}/.credentials.json`, login(KEY));
    const script = `#!/bin/sh
    echo "$CLAUDE_CODE_OAUTH_TOKEN" > token.txt
    echo '${login("dummy-renewed-token")}' > ${dir}/.credentials.json`;
    Deno.writeTextFileSync(`${dir}/claude`, script, { mode: 0o755 });
    await labelled(scene);
    const env = { ANTHROPIC_BASE_URL: "http://127.0.0.1:9", CLAUDE_CONFIG_DIR: dir };
    const job = await scene.ended(scene.work(["--agent", `${dir}/claude`, "--no-sandbox"], { env }));
    equal([job.state, scene.branches()], ["failed", ["main"]]);
    match(job.detail, /holds a secret/);
  },
);

testOn("github", "an agent's error that is cut short keeps no part of a key", {}, async (scene) => {
  const { dir } = scene.stage;
  const error = { type: "result", is_error: true, result: `${".".repeat(480)}${KEY}` };
  Deno.writeTextFileSync(`${dir}/claude`, `#!/bin/sh\necho '${JSON.stringify(error)}'\n`, { mode: 0o755 });
  await labelled(scene);
  const env = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: "http://127.0.0.1:9", CLAUDE_CONFIG_DIR: dir };
  const job = await scene.ended(scene.work(["--agent", `${dir}/claude`, "--attempts", "1"], { env }));
  equal(job.detail.slice(480), "[secret]");
});

testOn("github", "a result file that is a link is not followed", {}, async (scene) => {
  Deno.writeTextFileSync(`${scene.stage.dir}/private.json`, '{"answer": "private words"}');
  await labelled(scene);
  const job = await scene.ended(
    scene.agent(`ln -s ${scene.stage.dir}/private.json "$POSTERN_RESULT"; echo Linked`),
  );
  equal(job.result.answer, "Linked");
});

testOn("github", "a refused push is named, costs one run, and retry pushes it from any folder", {
  store: "valkey",
}, async (scene) => {
  scene.git.refusePushes("refusing to update .github/workflows without the workflow scope");
  const issue = await labelled(scene);
  const script = `od -An -N8 -tx8 /dev/urandom | tee run.txt; ${COSTS}`;
  const first = scene.agent(script);
  const failed = await scene.ended(first);
  equal([failed.state, failed.step, failed.attempts, failed.result], ["failed", "pushing", 1, {
    costUsd: 0.25,
  }]);
  match(failed.detail, /workflow scope/);
  const comment = await until(() => scene.answersOn(issue).find((text) => /push/.test(text)), "the failure");
  ok(!comment.includes("workflow scope"), comment);
  const [run] = scene.output(failed).trim().split("\n");

  // As on another machine, nothing of the first attempt is on the disk.
  await first.stop();
  await Deno.remove(`${scene.stage.dir}/.postern`, { recursive: true });
  scene.git.refusePushes();
  equal((await scene.stage.run(["retry", failed.id])).code, 0);
  const retried = await scene.ended(scene.agent(script));
  equal([retried.state, retried.result.costUsd, scene.file("agent/issue-1", "run.txt")], [
    "succeeded",
    0.25,
    run,
  ]);
});

testOn("github", "a pull request that cannot be opened at first costs no second run", {}, async (scene) => {
  let refusals = 1;
  scene.server.intercept = ({ method, url }) =>
    method === "POST" && url.pathname.endsWith("/pulls") && refusals-- > 0
      ? new Response("Down", { status: 503 })
      : undefined;
  await labelled(scene);
  const job = await scene.ended(scene.agent(`${GREETS}; ${COSTS}`));
  equal([job.state, job.attempts, job.result.costUsd, scene.pulls.length], ["succeeded", 2, 0.25, 1]);
});

testOn(
  "github",
  "an attempt that is cut short hands its checkout to the next, and both are counted",
  {},
  async (scene) => {
    await labelled(scene);
    const job = await scene.ended(
      scene.agent(
        `cat > prompt.txt; echo "$POSTERN_ATTEMPT" >> attempts.txt; ${COSTS}; [ "$POSTERN_ATTEMPT" = 2 ]`,
      ),
    );
    equal([job.result.costUsd, scene.file("agent/issue-1", "attempts.txt")], [0.5, "1\n2"]);
    match(scene.file("agent/issue-1", "prompt.txt"), /earlier attempt/);
  },
);

testOn(
  "github",
  "excluded notes stay private, work on another branch arrives, and a read-only folder goes",
  {},
  async (scene) => {
    await labelled(scene);
    const job = await scene.ended(scene.agent(`
    echo .notes/ >> .git/info/exclude; mkdir .notes; echo private > .notes/plan
    git switch -qc side; echo hello > greet.txt; git add -A; git commit -qm 'Greet, fixes #9'; git switch -q -
    mkdir -p "$HOME/go/mod/x" .notes/cache; touch "$HOME/go/mod/x/f"; chmod -R a-w "$HOME/go" .notes; echo Greet`));
    equal(job.state, "succeeded");
    equal(scene.git.git("acme/web", "ls-tree", "-r", "--name-only", "agent/issue-1"), "README.md\ngreet.txt");
    ok(!scene.git.git("acme/web", "log", "--format=%B", "agent/issue-1").includes("fixes #9"));
    equal([...Deno.readDirSync(`${scene.stage.dir}/.postern/jobs`)], []);
  },
);

testOn("github", "a child that leaves the agent's session ends with the timeout", {}, async (scene) => {
  await labelled(scene);
  const seconds = `9${Deno.pid}${Date.now() % 1000}`;
  const script = `setsid env -i sleep ${seconds} >/dev/null 2>&1 & echo started; sleep 600`;
  const job = await scene.ended(scene.agent(script, ["--timeout", "2s", "--attempts", "1"]));
  equal([job.reason, job.step, scene.output(job).split("\n")[0]], ["timeout", "running", "started"]);
  const commandOf = ({ name }) => Deno.readTextFile(`/proc/${name}/cmdline`).catch(() => "");
  const commands = await Promise.all([...Deno.readDirSync("/proc")].map(commandOf));
  ok(!commands.includes(`sleep\0${seconds}\0`));
});

for (const [key, value] of Object.entries({ maxCostUsd: 2, model: "big", excludeTools: ["bash"] })) {
  testOn("github", `a job whose ${key} cannot be enforced does not run`, {
    rules: [[...LABEL, { [key]: value }]],
  }, async (scene) => {
    await labelled(scene);
    const job = await scene.ended(scene.agent("echo Paid"));
    equal([job.state, job.reason, job.attempts], ["failed", "cannot-run", 1]);
    equal(job.detail, `--agent sh cannot enforce run.${key}`);
    ok(!scene.output(job).includes("Paid"));
  });
}

testOn("github", "a job from Azure DevOps is turned down by name", {}, async (scene) => {
  const job = {
    id: "az-1",
    kind: "azure",
    repo: "Shop/web",
    target: { type: "issue", number: 1, title: "Go" },
  };
  Deno.writeTextFileSync(scene.stage.queueFile, `${JSON.stringify(job)}\n`, { append: true });
  const { reason, detail } = await scene.ended(scene.agent("echo Paid"));
  equal([reason, detail], ["cannot-run", "--agent cannot run jobs from Azure DevOps"]);
});

testOn("github", "what is missing is named at the start, and doctor hears of it", {}, async (scene) => {
  const checked = async (args, env) => {
    const worker = scene.work(args, { env });
    return [await worker.exited, worker.output];
  };
  const [code, said] = await checked(["--agent", "no-such-agent", "--allow-host", "https://x/"], {
    GITHUB_PAT: undefined,
  });
  equal(code, 2);
  for (const part of [/no-such-agent/, /--allow-host/, /no credential/]) match(said, part);
  match((await scene.stage.run(["doctor"])).output, /no-such-agent/);
  equal(await checked(["--agent", "sh", "--check"]), [0, "sh can run here, in a sandbox.\n"]);
  match((await checked(["--no-sandbox", "--", "sh"]))[1], /--no-sandbox needs --agent/);
});

testOn("github", "a model cannot use up the budget with a cost of its own making", {}, async (scene) => {
  await labelled(scene);
  const bin = Deno.makeTempDirSync();
  Deno.chmodSync(bin, 0o755);
  const said = JSON.stringify({ type: "item.completed", item: { type: "agent_message", text: "Done." } });
  const script = `#!/bin/sh\n${COSTS}\necho '${said}'\necho '{"type":"turn.completed"}'\n`;
  Deno.writeTextFileSync(`${bin}/codex`, script, { mode: 0o755 });
  const env = {
    PATH: `${bin}:${Deno.env.get("PATH")}`,
    OPENAI_API_KEY: KEY,
    OPENAI_BASE_URL: "http://127.0.0.1:1/v1",
  };
  const { state, result } = await scene.ended(scene.work(["--agent", "codex"], { env }));
  Deno.removeSync(bin, { recursive: true });
  equal([state, result.answer, result.costUsd], ["succeeded", "Done.", undefined]);
});

testOn("github", "a program of the operator's own gives its result in a file", {}, async (scene) => {
  const issue = await labelled(scene);
  const result = JSON.stringify({
    answer: "See the report.",
    url: "https://example.com/report",
    costUsd: 1.5,
  });
  const job = await scene.ended(
    scene.work(["--", "sh", "-c", `printf '\\357\\273\\277%s\\r\\n' '${result}' > "$POSTERN_RESULT"`]),
  );
  equal(job.result, JSON.parse(result));
  await until(() =>
    scene.answersOn(issue).some((text) => /See the report[^]*example\.com|example\.com[^]*See the/.test(text))
  );
});
