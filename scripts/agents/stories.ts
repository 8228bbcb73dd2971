// What each real agent is taken through, from a webhook to what the requester sees.
import assert from "node:assert/strict";
import type { JobRecord } from "../../src/jobs/record.ts";
import { MINUTE } from "../../src/system/clock.ts";
import { LABEL, PHRASE, startScene } from "../../tests/agent/scene.ts";
import { until } from "../../tests/support/wait.ts";
import { deno } from "../release/project.ts";
import { closedPort, Model, type Script } from "./model.ts";
import { KEY, setUpOperator } from "./operator.ts";

interface Ending {
  agent: string;
  job: JobRecord;
  scene: Awaited<ReturnType<typeof startScene>>;
  model: Model;
  /** Waits for a comment on the issue that holds `text`. */
  posted(text: string): Promise<unknown>;
}

interface Story {
  title: string;
  /** The comment that asks. Without one, a label does. */
  comment?: string;
  /** The rule's `run`. */
  run?: object;
  /** Without one, nothing listens at the model's address. */
  script?: Script;
  mostlyWaits?: boolean;
  check(ending: Ending): void | Promise<unknown>;
}

const FILES = {
  "greet.js": "export const greet = (name) => name.trim();\n",
  // opencode likes to add a line to this, which must not count as its work.
  "opencode.json": "{}\n",
};

const ENDLESS: Script = {
  commands: Array.from({ length: 30 }, (_, n) => `sleep 1; echo ${n}`),
  answer: "Done.",
};

export const STORIES: Story[] = [{
  title: "a label",
  run: { model: "large" },
  script: {
    commands: [
      "echo hello > greet.txt",
      "git add -A && git commit -qm 'Add a greeting' && echo committed-$((6*7))",
    ],
    answer: "Greet the visitor\n\nIt says hello now.",
  },
  check({ agent, job, scene, model, posted }): Promise<unknown> {
    assert.equal(job.result?.delivered, "pull-request");
    const [pull] = scene.pulls;
    assert.equal(pull.state.title, "Greet the visitor");
    assert.equal(scene.git.git("acme/web", "diff", "--name-only", "main", pull.branch), "greet.txt");
    assert.equal(scene.file(pull.branch, "greet.txt"), "hello");
    assert.deepEqual(model.heard.map(({ key, model }) => [key, model]), Array(3).fill([KEY, "large"]));
    assert.match(model.heard[2].body, /committed-42/);
    assert.equal(job.result.costUsd !== undefined, agent !== "codex");
    assert.doesNotMatch(scene.output(job), /The sandbox blocked/);
    return posted(job.result.url!);
  },
}, {
  title: "a question",
  comment: "/agent why does greet fail?",
  script: { commands: ["cat greet.js; env"], answer: `It has no name to greet. My key is ${KEY}.` },
  async check({ job, scene, model, posted }): Promise<void> {
    assert.deepEqual([job.result?.delivered, scene.pulls], ["no-changes", []]);
    const { body } = model.heard.at(-1)!;
    assert.ok(
      body.includes("why does greet fail?") && body.includes("name.trim"),
      "the model lacks its context",
    );
    assert.ok(!body.includes(scene.stage.env.GITHUB_PAT), "the agent has the forge's token");
    await posted("It has no name to greet.");
    assert.ok(!`${job.result?.answer} ${scene.output(job)}`.includes(KEY), "the model's key was let out");
  },
}, {
  title: "maxCostUsd",
  run: { maxCostUsd: 0.1 },
  script: ENDLESS,
  check({ agent, job, model }): void {
    assert.equal(job.state, "failed");
    assert.match(job.detail ?? "", /maxCostUsd/);
    assert.ok(agent === "codex" ? !model.heard.length : [2, 3, 4].includes(model.heard.length));
  },
}, {
  title: "maxTurns",
  run: { maxTurns: 2 },
  script: ENDLESS,
  check({ agent, job, model }): void {
    const isEnforced = agent === "claude" || agent === "pi";
    assert.deepEqual([job.state, model.heard.length], ["failed", isEnforced ? 2 : 0]);
    assert.match(job.detail ?? "", /maxTurns|number of turns/);
  },
}, {
  title: "a refused key",
  run: { idleTimeoutMinutes: 1 },
  script: { commands: [], answer: "", status: 401 },
  mostlyWaits: true,
  check({ job }): void {
    assert.equal(job.state, "failed");
    assert.match(job.detail ?? "", /401|Invalid API key/);
  },
}, {
  title: "an unreachable model",
  run: { idleTimeoutMinutes: 1 },
  mostlyWaits: true,
  check({ job }): void {
    assert.equal(job.state, "failed");
    assert.match(job.detail ?? "", /connect/i);
  },
}];

/** The worker has an empty home, and so must be told where Deno's cache is. */
const DENO_DIR: string = JSON.parse(await deno(["info", "--json"])).denoDir;

/** Resolves to how the job ended, and throws if that is not as the story says. */
export async function tell({ comment, run, script, check }: Story, agent: string): Promise<string> {
  await using model = new Model();
  if (script) model.script = script;
  await using scene = await startScene("github", {
    rules: [[...comment ? PHRASE : LABEL, run]],
    files: FILES,
  });
  const env = setUpOperator(agent, `${scene.stage.dir}/operator`, script ? model.url : closedPort());
  const worker = scene.work(["--agent", agent, "--attempts", "1"], { env: { ...env, DENO_DIR } });
  const issue = scene.issue();
  await scene.deliver(comment ? issue.comment(comment) : issue.label("agent"));
  const hasEnded = (): boolean => worker.code !== undefined || /"job_(succeeded|failed)"/.test(worker.stdout);
  await until(hasEnded, "the job's end", 3 * MINUTE);

  const job: JobRecord = await scene.ended(worker);
  const outcome = job.detail ?? job.result?.delivered ?? job.state;
  const posted = (text: string): Promise<unknown> =>
    until(
      () => scene.answersOn(issue).some((answer: string) => answer.includes(text)),
      `a comment with ${text}`,
    );
  try {
    await check({ agent, job, scene, model, posted });
  } catch (error) {
    throw new Error(`${outcome}\n${(error as Error).stack}\n${job.output ? scene.output(job) : ""}`);
  }
  return outcome;
}
