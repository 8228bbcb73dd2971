// The sandbox that an agent runs in. docs/reference/sandbox.md says what it guarantees.
import { SECOND } from "../../system/clock.ts";
import { messageOf, type Mistake, UsageError } from "../../system/errors.ts";
import type { OpenSandbox } from "./sandbox.ts";
import type { SandboxSystem } from "./system.ts";

export { readHostPatterns } from "./hosts.ts";

const LONGEST_TRIAL = 30 * SECOND;
const PIPES = { stdin: "null", stdout: "piped", stderr: "piped" } as const;

/** For `--no-sandbox`: the agent can do whatever the worker can. */
export const noSandbox: OpenSandbox = () =>
  Promise.resolve({ wrap: (command) => Promise.resolve(command), async [Symbol.asyncDispose]() {} });

const refusal = ({ problem, fix }: Mistake): UsageError =>
  new UsageError({ problem, fix: `${fix}, or pass --no-sandbox to let the agent do all that this user can` });

/**
 * This system's sandbox, once a program has run in it. Throws a `UsageError` if there is none that works.
 * `hidden` are postern's files, where the settings put any outside the working directory.
 */
export async function findSandbox(hidden: string[] = []): Promise<OpenSandbox> {
  const system = await loadSystem();
  const missing = system.missing();
  if (missing) throw refusal(missing);
  const open: OpenSandbox = (rules) => system.open(rules, hidden);
  await tryOut(open).catch((error) => {
    throw refusal({
      problem: `The agent's sandbox does not work here (${messageOf(error)})`,
      fix: system.fix(),
    });
  });
  return open;
}

async function loadSystem(): Promise<SandboxSystem> {
  if (Deno.build.os === "linux") return (await import("./linux/bubblewrap.ts")).bubblewrap;
  if (Deno.build.os === "darwin") return (await import("./macos.ts")).seatbelt;
  throw refusal({
    problem: `There is no sandbox for agents on ${Deno.build.os}`,
    fix: "run the worker on Linux, macOS or WSL 2",
  });
}

/** Throws unless a program starts inside, can write its own folder, and cannot see the file next to that. */
async function tryOut(open: OpenSandbox): Promise<void> {
  await using cleanUp = new AsyncDisposableStack();
  const folder = Deno.makeTempDirSync({ prefix: "postern-trial-" });
  cleanUp.defer(() => Deno.remove(folder, { recursive: true }));
  const cwd = `${folder}/own`;
  Deno.mkdirSync(cwd);
  Deno.writeTextFileSync(`${folder}/other`, "");

  const sandbox = cleanUp.use(await open({ writable: [cwd], readable: [], hosts: [], blocked() {} }));
  const script = "echo > file && [ ! -r ../other ] && echo confined";
  const { command: [program, ...args], ...rest } = await sandbox.wrap({
    command: ["/bin/sh", "-c", script],
    env: {},
    cwd,
  });
  const child = new Deno.Command(program, { args, ...rest, ...PIPES, clearEnv: true, detached: true })
    .spawn();
  const deadline = setTimeout(() => child.kill("SIGKILL"), LONGEST_TRIAL);
  const result = await child.output().finally(() => clearTimeout(deadline));
  if (result.signal === "SIGKILL") throw new Error(`it did not start in ${LONGEST_TRIAL / SECOND} s`);
  const [stdout, stderr] = [result.stdout, result.stderr].map((bytes) =>
    new TextDecoder().decode(bytes).trim()
  );
  if (stdout !== "confined") throw new Error(stderr.split("\n")[0] || "a program was not confined");
}
