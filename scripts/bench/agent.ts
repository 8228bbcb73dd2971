// What `postern-work --agent` adds before and after an agent's run, beside a shallow clone of the same repository.
import { globSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Forge } from "../../tests/agent/forge.ts";
import { GIT_ENV } from "../../tests/agent/git-server.ts";
import type { Process } from "../../tests/support/stage.ts";
import { findProgram } from "../programs.ts";
import { PROGRAMS } from "../release/project.ts";
import { postern, soon } from "./contenders.ts";
import { cpuTimeOf, median, printTable, ratio, type Row } from "./figures.ts";
import { addFiles } from "./repository.ts";

/** In ms. */
interface Cost {
  elapsed: number;
  cpu: number;
}

const FILE_COUNTS = [100, 16_000];
/** Time for the worker to write a spare checkout, as it does while a real agent waits for its model. */
const AGENT_WORKS_MS = 3000;
const LOOK_EVERY_MS = 20;
/** It notes its start, waits while the benchmark reads the CPU times, and changes one file. */
const AGENT = `date +%s%3N > ~/now && mv ~/now ~/started
until [ -e ~/go ]; do sleep 0.02; done
echo "$POSTERN_JOB_ID" >> README.md; echo Note the job; date +%s%3N`;

/** Of a process, and of all that it has started, in ms. */
function cpuOfFamily(pid: number): number {
  try {
    const children = globSync(`/proc/${pid}/task/*/children`)
      .flatMap((file) => Deno.readTextFileSync(file).split(" ").filter(Boolean));
    return children.reduce((sum, child) => sum + cpuOfFamily(Number(child)), cpuTimeOf(pid) / 1000);
  } catch {
    // It has just ended.
    return 0;
  }
}

/** The CPU time is the client's alone. */
async function clone(forge: Forge): Promise<Cost> {
  const folder = join(forge.stage.dir, "clone");
  const url = `${forge.url.replace("//", `//someone:${forge.server.token}@`)}/acme/web.git`;
  const script = 'TIMEFORMAT="%R %U %S"; time git clone --quiet --depth 1 "$0" "$1"';
  const { success, stderr } = await new Deno.Command("bash", {
    args: ["-c", script, url, folder],
    env: { ...GIT_ENV, LC_ALL: "C" },
  }).output();
  const said = new TextDecoder().decode(stderr);
  if (!success) throw new Error(said);
  await Deno.remove(folder, { recursive: true });
  const [elapsed, user, system] = said.split(" ").map((seconds) => Number(seconds) * 1000);
  return { elapsed, cpu: user + system };
}

/** One job, on a repository that has gained a commit since the last. */
async function job(forge: Forge, server: Process, worker: Process): Promise<{ start: Cost; end: number }> {
  const cpu = (): number => cpuOfFamily(server.child.pid) + cpuOfFamily(worker.child.pid);
  const before = forge.pulls.length;
  forge.git.commit("acme/web", "main", { "CHANGES.md": `Change ${before}\n` });
  const labelled = forge.repo.openIssue().item.label("agent");

  const [sentAt, cpuAtWebhook] = [Date.now(), cpu()];
  await forge.deliver(labelled);
  let started = "";
  await soon(async () => {
    if (worker.code !== undefined || worker.stdout.includes("job_failed")) throw new Error(worker.output);
    [started] = globSync(`${forge.stage.dir}/.postern/jobs/*/home/started`);
    return !!started || await sleep(LOOK_EVERY_MS, false);
  });
  const start = { elapsed: Number(Deno.readTextFileSync(started)) - sentAt, cpu: cpu() - cpuAtWebhook };

  await sleep(AGENT_WORKS_MS);
  Deno.writeTextFileSync(join(dirname(started), "go"), "");
  await soon(async () => forge.pulls.length > before || await sleep(LOOK_EVERY_MS, false));
  const [endedAt] = forge.pulls.at(-1).state.body.match(/\d{13}/);
  const end = Date.now() - Number(endedAt);
  await worker.logged("job_succeeded", before + 1);
  return { start, end };
}

async function measure(files: number, rounds: number): Promise<Row[]> {
  await using forge = await Forge.start("github");
  await addFiles(forge.git.folderOf("acme/web"), files);
  forge.stage.command = await postern();
  const server = await forge.serve();
  forge.stage.command = [
    Deno.execPath(),
    "run",
    "--allow-all",
    "--no-config",
    PROGRAMS["postern-work"].bundle,
  ];
  const worker = forge.stage.spawn(["--agent", "sh", "--attempts", "1", "--", "-c", AGENT]);

  await worker.logged("worker_started");
  const first = await job(forge, server, worker);
  const results = [];
  for (let round = 0; round < rounds; round++) {
    results.push({ clone: await clone(forge), ...await job(forge, server, worker) });
  }

  const medianOf = (costs: Cost[]): Cost => ({
    elapsed: median(costs.map(({ elapsed }) => elapsed)),
    cpu: median(costs.map(({ cpu }) => cpu)),
  });
  const peer = medianOf(results.map(({ clone }) => clone));
  const steps = {
    "git clone --depth 1": peer,
    "Webhook to the agent's start": medianOf(results.map(({ start }) => start)),
    "The same, with no mirror yet (one run)": first.start,
  };
  const rows = Object.entries(steps).map(([step, { elapsed, cpu }]) => ({
    "files": files,
    "step": step,
    "ms": elapsed,
    "to the clone": ratio(elapsed, peer.elapsed),
    "CPU ms": cpu,
    "CPU to the clone": ratio(cpu, peer.cpu),
  }));
  // The system does not count the CPU time of a sandbox that has ended.
  const ms = median(results.map(({ end }) => end));
  return [...rows, { files, step: "The agent's end to the pull request", ms }];
}

export async function agent(rounds: number): Promise<void> {
  const sandbox = [await findProgram("bubblewrap"), await findProgram("socat")];
  Deno.env.set("PATH", [Deno.env.get("PATH"), ...sandbox.map(dirname)].join(delimiter));
  const rows: Row[] = [];
  for (const files of FILE_COUNTS) rows.push(...await measure(files, rounds));
  printTable(`Around an agent's run, as ${Deno.uid() === 0 ? "root" : "a user without root"}`, rows);
}
