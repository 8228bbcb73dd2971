// Bundles each program into one file that needs only Deno.
import * as esbuild from "esbuild";
import { basename, join } from "node:path";
import { noticesFor } from "./release/notices.ts";
import { BUNDLE, deno, NOTICES, PROGRAMS, scratch } from "./release/project.ts";

const BUILTIN_IMPORT = /^import (?:\* as )?(\w+|\{[^}]*\}) from ("node:[\w/]+");$/gm;

/**
 * An import runs at the start wherever it stands in a bundle, so every command would load each built-in module
 * that any part uses. A call runs only when its part of the bundle does.
 */
const deferBuiltins = (code: string): string =>
  code.replace(
    BUILTIN_IMPORT,
    (_, names, module) =>
      `const ${names.replaceAll(" as ", ": ")} = globalThis.process.getBuiltinModule(${module});`,
  );

/** V8 keeps the source in memory, at two bytes a character if even one needs them. */
const toAscii = (code: string): string =>
  code.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** `code` is the bundle of `source`, and `parts` is the same before it was minified. */
async function bundle(
  source: string,
  define: Record<string, string> = {},
): Promise<{ code: string; parts: string }> {
  using work = scratch();
  await deno(["bundle", "--quiet", "--code-splitting", "--outdir", work.path, source]);
  const parts = [...Deno.readDirSync(work.path)].map(({ name }) => {
    const code = Deno.readTextFileSync(join(work.path, name));
    Deno.writeTextFileSync(join(work.path, name), deferBuiltins(code));
    return code;
  });
  // Not `deno bundle --minify`: its older esbuild drops some `using` declarations, which leaves locks held.
  const { outputFiles: [whole] } = await esbuild.build({
    entryPoints: [join(work.path, `${basename(source, ".ts")}.js`)],
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    platform: "node",
    define,
  });
  return { code: toAscii(whole.text), parts: parts.join("\n") };
}

/** Resolves to the path of postern's bundle. */
export async function build(): Promise<string> {
  using work = scratch();
  let sources = "";
  try {
    const thread = await bundle("src/store/embedded/thread-main.ts");
    for (const program of Object.values(PROGRAMS)) {
      const { code, parts } = await bundle(program.source, { BUNDLED_THREAD: JSON.stringify(thread.code) });
      sources += parts;
      // In one step, as something may be running the last bundle.
      Deno.writeTextFileSync(join(work.path, "whole.js"), code);
      Deno.renameSync(join(work.path, "whole.js"), program.bundle);
    }
  } finally {
    await esbuild.stop();
  }
  Deno.writeTextFileSync(NOTICES, noticesFor(sources));
  return BUNDLE;
}

if (import.meta.main) console.log(await build());
