// What the release scripts share: the project's paths, its permission set, and a way to run programs.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../deno.json" with { type: "json" };

export const ROOT: string = join(fileURLToPath(import.meta.url), "..", "..", "..");
export const DIST: string = join(ROOT, "dist");
export const BUNDLE: string = join(DIST, "postern.js");
export const NOTICES: string = join(DIST, "THIRD-PARTY.txt");
export const RELEASE: string = join(DIST, "release");

/**
 * The permission set as flags. Given the set by name, `deno compile` fixes "." to the folder of deno.json and
 * `deno install` grants nothing; in a flag, "." is the working directory of each run.
 */
export const PERMISSION_FLAGS: string[] = [
  "--no-prompt",
  ...Object.entries(project.permissions.postern)
    .map(([name, scope]) => `--allow-${name}${scope === true ? "" : `=${scope}`}`),
];

/** The two programs, each with its source, its bundle, and the flags that it runs under. */
export const PROGRAMS = {
  "postern": { source: "src/main.ts", bundle: BUNDLE, flags: PERMISSION_FLAGS },
  // Whatever may run any program can do anything.
  "postern-work": { source: "src/work.ts", bundle: join(DIST, "postern-work.js"), flags: ["--allow-all"] },
};
export type ProgramName = keyof typeof PROGRAMS;
export const PROGRAM_NAMES = Object.keys(PROGRAMS) as ProgramName[];

/** A temporary folder inside dist, so that its files can be renamed into place. */
export function scratch(): Disposable & { path: string } {
  Deno.mkdirSync(DIST, { recursive: true });
  const path = Deno.makeTempDirSync({ dir: DIST, prefix: ".work-" });
  return { path, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

/** Resolves to the program's standard output, and throws if it fails. */
export async function run(program: string, args: string[], cwd: string = ROOT): Promise<string> {
  const { success, code, stdout } = await new Deno.Command(program, { args, cwd, stderr: "inherit" })
    .output();
  if (!success) throw new Error(`${program} ${args[0]} exited with ${code}`);
  return new TextDecoder().decode(stdout);
}

export const deno = (args: string[]): Promise<string> => run(Deno.execPath(), args);

/** Runs a script's body, and reports a failure in one line. */
export async function script(body: () => void | Promise<void>): Promise<void> {
  try {
    await body();
  } catch (error) {
    console.error(`error: ${(error as Error).message}`);
    Deno.exit(1);
  }
}
