// Keeps imports pointing the way that docs/architecture.md says.
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../scripts/release/project.ts";
import { FORGE_NAMES } from "../src/forges/registry.ts";
import { equal, ok } from "./support/assert.ts";

/** A folder may import only those in the rows above its own. */
const LAYERS = [
  ["version.ts"],
  ["system"],
  ["gate"],
  ["config"],
  ["store"],
  ["history"],
  ["forges", "jobs"],
  ["health"],
  ["intake", "feedback"],
  ["doors", "reports", "agent"],
  ["service", "dashboard"],
  ["doctor"],
  ["setup"],
  ["cli"],
  ["main.ts", "work.ts"],
];

const SOURCE = join(ROOT, "src");
const IMPORTS = globSync("**/*.{ts,js}", { cwd: SOURCE }).flatMap((file) =>
  [...Deno.readTextFileSync(join(SOURCE, file)).matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
    .map(([, path]) => ({ file, target: join(dirname(file), path) }))
);
const folderOf = (path) => path.split("/")[0];
const layerOf = (path) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));
const forgeOf = (path) => FORGE_NAMES.find((name) => path.startsWith(`forges/${name}/`));
const told = (imports) => imports.map(({ file, target }) => `${file} imports ${target}`);

Deno.test("a folder imports only the layers beneath it", () => {
  ok(IMPORTS.length > 500);
  const across = IMPORTS.filter(({ file, target }) => folderOf(file) !== folderOf(target));
  equal(
    told(across.filter(({ file, target }) => layerOf(target) < 0 || layerOf(target) >= layerOf(file))),
    [],
  );
});

Deno.test("only the registry and the command that sets GitHub up import a particular forge", () => {
  const importers = IMPORTS.filter(({ file, target }) =>
    forgeOf(target) && forgeOf(target) !== forgeOf(file)
  );
  equal([...new Set(importers.map(({ file }) => file))].sort(), [
    "cli/setup/github.ts",
    "forges/registry.ts",
  ]);
});

Deno.test("only postern-work imports what runs an agent", () => {
  const importers = IMPORTS.filter(({ file, target }) =>
    folderOf(target) === "agent" && folderOf(file) !== "agent"
  );
  equal(told(importers.filter(({ file }) => !file.startsWith("cli/work/") && file !== "work.ts")), []);
});

Deno.test("the store knows nothing of events, and the gate nothing of the outside", () => {
  const reaches = (folder) =>
    new Set(IMPORTS.filter(({ file }) => folderOf(file) === folder).map(({ target }) => folderOf(target)));
  equal([...reaches("gate")].sort(), ["gate", "system"]);
  ok(!reaches("store").has("gate"));
});
