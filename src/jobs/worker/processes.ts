// Ending a program and everything that it started.
import { existsSync } from "node:fs";
import { systemClock } from "../../system/clock.ts";

/** Every process of a run inherits this variable, which finds even those that left the program's process group. */
export const RUN_VARIABLE = "POSTERN_RUN";
export const markOfWorker = (worker: string): string => `${worker}/`;
export const markOfRun = (worker: string, run: number): string => `${markOfWorker(worker)}${run}/`;

const RECHECK_MS = 20;

function signalProcess(pid: number, signal: Deno.Signal): boolean {
  try {
    Deno.kill(pid, signal);
    return true;
  } catch {
    // It has ended, or belongs to another user by now.
    return false;
  }
}

/** Deno's own `detached` copies this whole process first, which costs four times as much as the rest of a start. */
const SETSID = Deno.build.os === "linux" ? ["/usr/bin/setsid", "/bin/setsid"].find(existsSync) : undefined;

/** Starts `command` as the leader of a new process group, which will hold its children. */
export function spawnLeader(command: string[], env: Record<string, string>, cwd?: string): Deno.ChildProcess {
  const [program, ...args] = SETSID ? [SETSID, ...command] : command;
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  return new Deno.Command(program, { args, env, cwd, clearEnv: true, detached: !SETSID, ...pipes }).spawn();
}

/** Tells whether the group was there. */
export function signalGroup(leader: number, signal: Deno.Signal): boolean {
  if (Deno.build.os !== "windows") return signalProcess(-leader, signal);
  return new Deno.Command("taskkill", { args: ["/T", "/F", "/PID", `${leader}`] }).outputSync().success;
}

/** Signals the processes whose run begins with `mark`, and tells whether there were any. */
function signalMarked(mark: string, signal: Deno.Signal): boolean {
  return marked(`${RUN_VARIABLE}=${mark}`).filter((pid) => signalProcess(pid, signal)).length > 0;
}

/** Resolves when none is left. */
export async function killMarked(mark: string): Promise<void> {
  while (signalMarked(mark, "SIGKILL")) await systemClock.sleep(RECHECK_MS);
}

function marked(text: string): number[] {
  if (Deno.build.os === "windows") return [];
  if (Deno.build.os === "linux") {
    const pids = [...Deno.readDirSync("/proc")].map(({ name }) => Number(name)).filter(Number.isInteger);
    return pids.filter((pid) => environmentOf(pid).includes(text));
  }
  const { stdout } = new Deno.Command("/bin/ps", { args: ["-xwwE", "-o", "pid=,command="] }).outputSync();
  const lines = new TextDecoder().decode(stdout).split("\n");
  return lines.filter((line) => line.includes(text)).map((line) => parseInt(line));
}

function environmentOf(pid: number): string {
  try {
    return Deno.readTextFileSync(`/proc/${pid}/environ`);
  } catch {
    return "";
  }
}
