// Makes this machine's executables in dist: compile.ts [postern | postern-work]
import { join } from "node:path";
import { build } from "../build.ts";
import { deno, DIST, PROGRAM_NAMES, type ProgramName, PROGRAMS, script } from "./project.ts";

/** Compiles the last bundle into `folder`. Without the project's config, nothing but the bundle is embedded. */
export async function compile(
  name: ProgramName,
  folder: string,
  target: string = Deno.build.target,
): Promise<string> {
  const program = join(folder, target.includes("windows") ? `${name}.exe` : name);
  const options = ["--no-config", "--no-check", "--target", target, "--output", program];
  await deno(["compile", ...options, ...PROGRAMS[name].flags, PROGRAMS[name].bundle]);
  return program;
}

if (import.meta.main) {
  await script(async () => {
    const names = PROGRAM_NAMES.filter((name) => !Deno.args.length || Deno.args.includes(name));
    if (names.length < Deno.args.length) {
      throw new Error(`expected ${PROGRAM_NAMES.join(" or ")}; for another platform, see package`);
    }
    await build();
    for (const name of names) console.log(await compile(name, DIST));
  });
}
