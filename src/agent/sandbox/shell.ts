// Writing the short scripts that start a sandbox.
import { shellQuoted } from "../../system/shell.ts";

export const quote = (...words: string[]): string => words.map(shellQuoted).join(" ");

/** A line of Bash. A file that the worker was started with open would otherwise stay open inside, wherever it is. */
export const CLOSE_OTHER_FILES =
  'for fd in /dev/fd/*; do fd=${fd##*/}; [ "$fd" -le 2 ] || eval "exec $fd>&-"; done';

/** Where the scripts find the system's programs. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin";

/**
 * Carries `env` past the programs that build the sandbox, under other names: one such as LD_PRELOAD could make those
 * run the agent's files. Arguments would not do, as every user can read them. `restore` is the line of shell that
 * brings the real names back.
 */
export function carry(env: Record<string, string>): { env: Record<string, string>; restore: string } {
  const carried = Object.entries(env).map(([name, value], n) => [`POSTERN_CARRIED_${n}`, `${name}=${value}`]);
  const exports = carried.map(([name]) => `export "$${name}"; unset ${name}`);
  return {
    env: { PATH: SYSTEM_PATH, ...Object.fromEntries(carried) },
    restore: ["unset PATH PWD OLDPWD SHLVL _", ...exports].join("; "),
  };
}
