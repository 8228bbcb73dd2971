// Makes release archives and their SHA256SUMS: package.ts [--output FOLDER] [all | deno | PLATFORM]...
import { createHash } from "node:crypto";
import { cpSync, globSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import project from "../../deno.json" with { type: "json" };
import { VERSION } from "../../src/version.ts";
import { build } from "../build.ts";
import { compile } from "./compile.ts";
import { NOTICES, PROGRAM_NAMES, PROGRAMS, RELEASE, ROOT, run, scratch, script } from "./project.ts";
import { archiveName, TARGETS } from "./targets.ts";

const PLATFORMS = ["deno", ...Object.keys(TARGETS)];
const PAPERS = ["*.md", "LICENSE", ".env.example", "docs", "deploy/*.service"];
const INSTALLER = "scripts/release/install.ts";

function copy(paths: string[], folder: string): void {
  for (const path of paths) cpSync(join(ROOT, path), join(folder, path), { recursive: true });
}

/** The bundles are already built, so installing them downloads nothing. */
function addInstaller(folder: string): void {
  const bundles = Object.values(PROGRAMS).map(({ bundle }) => relative(ROOT, bundle));
  copy([...bundles, INSTALLER, "scripts/release/project.ts"], folder);
  const config = {
    permissions: { postern: project.permissions.postern },
    tasks: { install: `deno run -A ${INSTALLER}` },
  };
  Deno.writeTextFileSync(join(folder, "deno.json"), JSON.stringify(config, null, 2) + "\n");
}

/** Resolves to the archive's line in SHA256SUMS. */
async function pack(platform: string, output: string): Promise<string> {
  using work = scratch();
  const folder = join(work.path, `postern-${VERSION}`);
  copy(globSync(PAPERS, { cwd: ROOT }), folder);
  cpSync(NOTICES, join(folder, basename(NOTICES)));
  if (platform === "deno") addInstaller(folder);
  else for (const name of PROGRAM_NAMES) await compile(name, folder, TARGETS[platform]);

  const archive = join(output, archiveName(platform));
  await run("tar", ["-czf", relative(work.path, archive), basename(folder)], work.path);
  console.log(archive);
  return `${createHash("sha256").update(Deno.readFileSync(archive)).digest("hex")}  ${basename(archive)}\n`;
}

await script(async () => {
  const options = { output: { type: "string", default: RELEASE } } as const;
  const { values, positionals: names } = parseArgs({ options, allowPositionals: true });
  const unknown = names.find((name) => name !== "all" && !PLATFORMS.includes(name));
  if (unknown) throw new Error(`expected all, or some of ${PLATFORMS.join(", ")}; got ${unknown}`);
  const wanted = names.includes("all") ? PLATFORMS : names.length ? new Set(names) : ["deno"];
  const output = resolve(values.output);
  await build();
  Deno.mkdirSync(output, { recursive: true });
  let sums = "";
  for (const platform of wanted) sums += await pack(platform, output);
  Deno.writeTextFileSync(join(output, "SHA256SUMS"), sums);
});
