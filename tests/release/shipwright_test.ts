// Runs the Bash in docs/how-to/from-shipwright.md, inside a stand-in for Shipwright's daemon.
import { existsSync } from "node:fs";
import { equal, match, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { ROOT, Stage } from "../support/stage.ts";

const BASH = Deno.env.get("TEST_BASH") ?? "/bin/bash";
const [, FUNCTIONS] = Deno.readTextFileSync(`${ROOT}/docs/how-to/from-shipwright.md`).match(
  /```bash\n([^]*?)```/,
);

const DAEMON = `
set -euo pipefail
STATE_FILE=state.json PAUSE_FLAG=paused
[ -f state.json ] || echo '{"started": [], "queued": [], "titles": {}}' >state.json
daemon_log() { echo "$1 $2"; }
locked_state_update() { jq "$@" state.json >next.json && mv next.json state.json; }
locked_get_active_count() { jq '.started | length' state.json; }
daemon_is_inflight() {
  jq -e --arg key "$1" 'any(.queued[]; . == $key) or any(.started[]; .[0] == $key)' state.json >/dev/null
}
enqueue_issue() { [ "$1" != "\${BREAK_AT:-}" ] && locked_state_update --arg key "$1" '.queued += [$key]'; }
dequeue_next() { jq -r '.queued[0] // empty' state.json; locked_state_update '.queued |= .[1:]'; }
daemon_spawn_pipeline() { locked_state_update --arg n "$1" --arg t "$2" --arg r "$3" '.started += [[$n, $t, $r]]'; }
${FUNCTIONS}
`;

/** One turn of the daemon's loop. */
async function turn(stage, env = {}, call = "daemon_check_webhook_queue") {
  const settings = { WATCH_MODE: "repo", POSTERN_REPO: "Acme/Web", MAX_PARALLEL: "9", ...env };
  const { code, stdout, stderr } = await new Deno.Command(BASH, {
    args: ["-c", DAEMON + call],
    cwd: stage.dir,
    env: { BASH_COMPAT: "3.2", POSTERN_DIR: stage.dir, ...settings },
  }).output();
  const [log, errors] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  equal([code, errors], [0, ""]);
  return { log, ...JSON.parse(Deno.readTextFileSync(`${stage.dir}/state.json`)) };
}

function queue(stage, ...jobs) {
  const lines = jobs.map(({ id, number, repo = "acme/web", type = "issue" }) =>
    JSON.stringify({ id, kind: "github", repo, target: { type, number, title: `Issue ${number}` } }) + "\n"
  );
  Deno.mkdirSync(`${stage.dir}/.postern`, { recursive: true });
  Deno.writeTextFileSync(stage.queueFile, lines.join(""), { append: true });
}

const numbers = ({ started }) => started.map(([number]) => number);

test("a writer's label starts a pipeline, with its title as text", async () => {
  await using stage = await Stage.start();
  equal(await turn(stage), { log: "", started: [], queued: [], titles: {} });

  const title = `-n "é" $(touch ran) \`touch ran\` \\n %s *`;
  const { item } = stage.repo.openIssue({ by: stage.github.stranger, title });
  await stage.serve();
  await stage.deliver(item.label("agent"));
  await stage.awaitJobs(1);
  equal((await turn(stage)).started, [[String(item.number), title, ""]]);
  ok(![`${stage.dir}/ran`, stage.queueFile, `${stage.queueFile}.processing`].some(existsSync));
});

test("other repositories, pull requests and a running issue are skipped aloud", async () => {
  await using stage = await Stage.start();
  queue(stage, { id: "a", number: 1, repo: "acme/api" }, { id: "b", number: 2, type: "pull_request" });
  queue(stage, { id: "c", number: 3 }, { id: "d", number: 3 });
  const state = await turn(stage);
  equal(numbers(state), ["3"]);
  match(state.log, /Skipped a: not an issue.*\n.*Skipped b: not an issue.*\n.*Skipped d: issue 3 is already/);
});

test("in org mode the repository goes with the number", async () => {
  await using stage = await Stage.start();
  queue(stage, { id: "a", number: 1, repo: "acme/api" }, { id: "b", number: 1, repo: "acme-2/api" });
  equal((await turn(stage, { WATCH_MODE: "org", ORG: "ACME" })).started, [["1", "Issue 1", "acme/api"]]);
});

test("a failure loses no line, and a repeated line starts nothing", async () => {
  await using stage = await Stage.start();
  queue(stage, { id: "a", number: 1 }, { id: "b", number: 2 });
  // As the daemon calls it, which turns off set -e.
  equal((await turn(stage, { BREAK_AT: "2" }, "daemon_check_webhook_queue || echo failed")).log, "failed\n");
  queue(stage, { id: "a", number: 1 }, { id: "c", number: 3 });
  equal(numbers(await turn(stage)), ["1", "2"]);
  Deno.removeSync(`${stage.dir}/state.json`);
  equal(numbers(await turn(stage)), ["3"]);
});

test("issues wait while the daemon is paused or full", async () => {
  await using stage = await Stage.start();
  queue(stage, { id: "a", number: 1 }, { id: "b", number: 2 });
  Deno.writeTextFileSync(`${stage.dir}/paused`, "");
  equal((await turn(stage)).queued, ["1", "2"]);
  Deno.removeSync(`${stage.dir}/paused`);
  equal(numbers(await turn(stage, { MAX_PARALLEL: "1" })), ["1"]);
  equal(numbers(await turn(stage, { MAX_PARALLEL: "2" })), ["1", "2"]);
});
