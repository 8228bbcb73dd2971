// Installs the bundles as the commands `postern` and `postern-work`: install.ts [--root FOLDER]
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { deno, PROGRAMS, script } from "./project.ts";

await script(async () => {
  const { values } = parseArgs({ options: { root: { type: "string" } } });
  // `deno task` moves to the project's folder, but a relative path is meant from where it was typed.
  const given = resolve(
    Deno.env.get("INIT_CWD") ?? ".",
    values.root || Deno.env.get("DENO_INSTALL_ROOT") || join(homedir(), ".deno"),
  );
  // Deno takes a folder named bin to be the one inside the root.
  const root = basename(given) === "bin" ? dirname(given) : given;

  for (const name of Object.keys(PROGRAMS)) {
    const command = join(root, "bin", name);
    if (existsSync(command) && !Deno.readTextFileSync(command).includes(`/lib/postern/${name}.js`)) {
      throw new Error(`${command} is not from this installer: remove it, or choose another --root`);
    }
  }
  for (const [name, { bundle, flags }] of Object.entries(PROGRAMS)) {
    // The command only points at its script, so that has to outlive this folder.
    const copy = join(root, "lib", "postern", `${name}.js`);
    Deno.mkdirSync(dirname(copy), { recursive: true });
    Deno.copyFileSync(bundle, copy);
    await deno([
      "install",
      "--global",
      "--force",
      "--no-config",
      "--name",
      name,
      "--root",
      root,
      ...flags,
      copy,
    ]);
  }
});
