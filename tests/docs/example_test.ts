// examples/run-job, with real git over HTTP, a real postern and postern-work, and the simulated GitHub.
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { test } from "../support/site.ts";
import { ROOT, Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";

const text = (bytes) => new TextDecoder().decode(bytes);
const GIT_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Notes what it was given, and leaves hooks and settings in the checkout that note whether git runs them later. */
const AGENT = `#!/bin/sh
cat >request.txt
env >environment.txt
echo run >>"$1/runs"
git add request.txt && git commit --quiet --message "The agent's own commit"
for hook in pre-push post-commit monitor; do
  printf '#!/bin/sh\\nenv >%s/hooked\\n' "$1" >.git/hooks/$hook
  chmod +x .git/hooks/$hook
done
git config core.fsmonitor "$PWD/.git/hooks/monitor"
`;

/** Serves the repositories under `root` to whoever has `token`. */
function serveGit(root, token) {
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { headers, method } = request;
    if (headers.get("authorization") !== `Basic ${btoa(`x-access-token:${token}`)}`) {
      return new Response(null, { status: 403 });
    }
    const url = new URL(request.url);
    const env = {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: headers.get("git-protocol") ?? "",
      REMOTE_USER: "agent",
      REQUEST_METHOD: method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: headers.get("content-type") ?? "",
    };
    const git = new Deno.Command("git", { args: ["http-backend"], env, stdin: "piped", stdout: "piped" })
      .spawn();
    await (request.body?.pipeTo(git.stdin) ?? git.stdin.close());
    const { stdout } = await git.output();
    const [head] = text(stdout).split("\r\n\r\n");
    return new Response(stdout.subarray(head.length + 4), {
      headers: head.split("\r\n").map((line) => line.split(": ")),
    });
  });
}

async function workshop() {
  const stage = await Stage.start();
  const origin = `${stage.dir}/git/acme/web.git`;
  Deno.mkdirSync(origin, { recursive: true });
  const git = (...args) => {
    const author = ["-c", "user.name=a", "-c", "user.email=a@localhost"];
    const done = new Deno.Command("git", { args: [...author, ...args], cwd: origin, env: GIT_ENV })
      .outputSync();
    equal(done.code, 0, text(done.stderr));
    return text(done.stdout).trim();
  };
  const commit = (ref, parent) => {
    const sha = git("commit-tree", git("write-tree"), "-m", ref, ...parent ? ["-p", parent] : []);
    git("update-ref", ref, sha);
    return sha;
  };
  git("init", "--bare", "--initial-branch=main");
  const main = commit("refs/heads/main");
  Deno.writeTextFileSync(`${stage.dir}/agent`, AGENT, { mode: 0o755 });
  const token = stage.github.tokenFor(stage.github.agent);
  const server = serveGit(`${stage.dir}/git`, token);
  server.unref();
  await stage.serve();

  stage.command = [Deno.execPath(), "run", "-qA", `--config=${ROOT}/deno.json`, `${ROOT}/src/work.ts`];
  const env = {
    ...GIT_ENV,
    FORGE_TOKEN: token,
    // The script has a variable of this name, which must not inherit the export.
    token: "",
    FORGE_URL: `http://127.0.0.1:${server.addr.port}`,
    FORGE_API_URL: stage.github.url,
  };
  const work = (agent = ["./agent", stage.dir]) =>
    stage.spawn(["--backoff", "1s", "--", `${ROOT}/examples/run-job`, ...agent], { env });
  const opened = async () => {
    const headers = { authorization: `token ${token}`, "user-agent": "test" };
    const pulls = await (await stage.github.fetch(`${stage.github.url}/repos/acme/web/pulls`, { headers }))
      .json();
    return pulls.filter(({ head }) => head.ref.startsWith("agent/"));
  };
  return Object.assign(stage, { git, commit, main, token, work, opened });
}

const succeeds = (target, worker) =>
  until(() => target.reactions.contents.includes("rocket"), () => worker.output);

test("the example turns an issue into a pull request, and its text stays data", async () => {
  await using shop = await workshop();
  const { git, github, dir } = shop;
  const body = `$(touch ${dir}/ran) \`touch ${dir}/ran\` "; touch ${dir}/ran #`;
  const issue = shop.repo.openIssue({ by: github.stranger, title: "--help", body }).item;
  // The second attempt must not run the agent again.
  github.intercept = faults.times(1, faults.serverError, "/pulls");
  await shop.deliver(issue.label("agent"));
  await succeeds(issue, shop.work());

  const [{ head, base }, ...others] = await shop.opened();
  equal([base.ref, others, git("rev-parse", `${head.ref}^`)], ["main", [], shop.main]);
  equal(git("show", `${head.ref}:request.txt`).split("\n\n").slice(1), ["Task: fix", "# #1: --help", body]);
  doesNotMatch(git("show", `${head.ref}:environment.txt`), new RegExp(`${shop.token}|${github.token}`));
  equal(Deno.readTextFileSync(`${dir}/runs`), "run\n");
  equal([...Deno.readDirSync(dir)].filter(({ name }) => name === "ran" || name === "hooked"), []);
});

test("the example pushes nothing when the agent fails, or changes nothing", async () => {
  await using shop = await workshop();
  const [failing, idle] = [shop.repo.openIssue().item, shop.repo.openIssue().item];
  await shop.deliver(failing.label("agent"));
  await shop.deliver(idle.label("agent"));
  const worker = shop.work(["sh", "-c", '[ "$POSTERN_NUMBER" = 2 ] || { touch half-done; exit 1; }']);
  await succeeds(idle, worker);
  await until(() => failing.reactions.contents.includes("confused"), () => worker.output);
  equal([await shop.opened(), shop.git("branch", "--list", "agent/*")], [[], ""]);
});

test("the example starts from the approved commit of a fork, whatever is pushed later", async () => {
  await using shop = await workshop();
  const { git, github } = shop;
  const approved = shop.commit("refs/pull/1/head", shop.main);
  const pull = github.ago(
    60_000,
    () => shop.repo.openPull({ by: github.stranger, fork: true, sha: approved }).item,
  );
  const asked = pull.comment("@agent add tests");
  await shop.deliver(asked);
  await shop.awaitJobs(1);
  pull.push({ sha: shop.commit("refs/pull/1/head", approved) });
  await succeeds(asked.comment, shop.work());

  const [{ head, base }] = await shop.opened();
  equal([base.ref, git("rev-parse", `${head.ref}^`)], ["main", approved]);
  match(git("show", `${head.ref}:request.txt`), /# The request\n\n@agent add tests$/);
  match(git("log", "-1", "--format=%s", head.ref), /\[skip ci\]/);
});
