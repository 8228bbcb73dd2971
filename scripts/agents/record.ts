// Records what each real agent prints, as fixtures for tests/agent/agents_test.ts.
// usage: deno run -A scripts/agents/record.ts [AGENT…]
import { join } from "node:path";
import { type AgentLimits, findAgent, KNOWN_AGENTS } from "../../src/agent/agents/mod.ts";
import { findSandbox } from "../../src/agent/sandbox/mod.ts";
import { SECOND } from "../../src/system/clock.ts";
import { ROOT, run } from "../release/project.ts";
import { FOLDER, installAgents } from "./install.ts";
import { closedPort, Model } from "./model.ts";
import { setUpOperator } from "./operator.ts";

interface Case {
  status?: number;
  isUnreachable?: boolean;
  limits?: AgentLimits;
}

const CASES: Record<string, Case> = {
  works: {},
  refused: { status: 401 },
  unreachable: { isUnreachable: true },
  "out-of-turns": { limits: { maxTurns: 1 } },
};
/** Some never give up on their model. */
const PATIENCE = 40 * SECOND;
const FIXTURES = join(ROOT, "tests", "agent", "fixtures");

async function record(
  name: string,
  title: string,
  { status, isUnreachable, limits = {} }: Case,
): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const folder = Deno.makeTempDirSync({ prefix: "postern-" });
  stack.defer(() => Deno.remove(folder, { recursive: true }));
  const [own, home, cwd] = ["operator", "home", "checkout"].map((name) => join(folder, name));
  for (const path of [own, home, cwd]) Deno.mkdirSync(path);
  await run("git", ["init", "--quiet"], cwd);
  const model = stack.use(new Model());
  model.script = {
    commands: ["echo hello > greeting.txt; echo written"],
    answer: "I wrote the file.",
    status,
  };

  const env = setUpOperator(name, own, isUnreachable ? closedPort() : model.url);
  const agent = findAgent(name, [], { env, passed: [] });
  if (agent.cannotEnforce(limits).length) return;
  const launch = await agent.prepare({ home, limits, isSandboxed: true });
  const blocked = (host: string): void => console.log(`${name} was kept from ${host}`);
  const sandbox = stack.use(await open({ ...launch, writable: [home, cwd], blocked }));
  const { command: [program, ...args], ...rest } = await sandbox.wrap({ ...launch, cwd });
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  const child = new Deno.Command(program, { args, ...rest, ...pipes, clearEnv: true }).spawn();
  const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE);
  await new Blob(["Write greeting.txt"]).stream().pipeTo(child.stdin);
  const output = await child.output();
  clearTimeout(timer);

  const lines = (["stderr", "stdout"] as const).flatMap((from) =>
    new TextDecoder().decode(output[from]).split("\n").filter(Boolean).map((line) => `${from} ${line}\n`)
  );
  const text = lines.join("").replaceAll(folder, "/job").replaceAll(Deno.realPathSync(FOLDER), "/agents");
  Deno.writeTextFileSync(join(FIXTURES, `${name}.${title}.log`), text);
  console.log(`${name} ${title}: ${output.signal ? "stopped" : `exit code ${output.code}`}`);
}

await installAgents();
const open = await findSandbox();
Deno.mkdirSync(FIXTURES, { recursive: true });
for (const name of Deno.args.length ? Deno.args : Object.keys(KNOWN_AGENTS)) {
  await Promise.all(Object.entries(CASES).map(([title, given]) => record(name, title, given)));
}
