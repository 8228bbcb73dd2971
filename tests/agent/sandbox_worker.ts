// Runs one command in the real sandbox as the worker would: sandbox_worker.ts JSON
// It is a process of its own, so that tests can bundle it, run it as another user, and kill it.
import { findSandbox } from "../../src/agent/sandbox/mod.ts";
import { signalGroup, spawnLeader } from "../../src/jobs/worker/processes.ts";
import { UsageError } from "../../src/system/errors.ts";

async function run({ hidden, rules, command }) {
  const open = await findSandbox(hidden);
  await using sandbox = await open({ ...rules, blocked: (host) => console.error(`blocked ${host}`) });
  const wrapped = await sandbox.wrap(command);
  const child = spawnLeader(wrapped.command, wrapped.env);
  Deno.addSignalListener("SIGTERM", () => signalGroup(child.pid, "SIGTERM"));
  Deno.addSignalListener("SIGUSR2", () => signalGroup(child.pid, "SIGKILL"));
  Deno.stdin.readable.pipeTo(child.stdin).catch(() => {});
  await Promise.all([
    child.stdout.pipeTo(Deno.stdout.writable, { preventClose: true }),
    child.stderr.pipeTo(Deno.stderr.writable, { preventClose: true }),
  ]);
  return (await child.status).code;
}

Deno.exit(
  await run(JSON.parse(Deno.args[0])).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
    console.error(error.message);
    return 2;
  }),
);
