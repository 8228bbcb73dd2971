// examples/run-job, with real git over HTTP, a real postern and postern-work, and the simulated GitHub.
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { test } from "../support/site.ts";
import { ROOT, Stage } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { GIT_ENV, hostRepository } from "./git.ts";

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

async function workshop() {
  const stage = await Stage.start();
  Deno.writeTextFileSync(`${stage.dir}/agent`, AGENT, { mode: 0o755 });
  const token = stage.github.tokenFor(stage.github.agent);
  const { git, commit, main, url } = hostRepository(`${stage.dir}/git`, token);
  await stage.serve();

  stage.command = [Deno.execPath(), "run", "-qA", `--config=${ROOT}/deno.json`, `${ROOT}/src/work.ts`];
  const env = {
    ...GIT_ENV,
    FORGE_TOKEN: token,
    // The script has a variable of this name, which must not inherit the export.
    token: "",
    FORGE_URL: url,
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
