// The four agents, and a Node that is new enough for them, from npm.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { KNOWN_AGENTS } from "../../src/agent/agents/mod.ts";
import { ROOT, run } from "../release/project.ts";

export const FOLDER: string = join(ROOT, ".cache", "agents");
const MODULES = join(FOLDER, "node_modules");
export const BIN: string = join(MODULES, ".bin");

/** Installs the latest versions, unless an earlier run has. */
export async function installAgents(): Promise<void> {
  if (["node", ...Object.keys(KNOWN_AGENTS)].every((name) => existsSync(join(BIN, name)))) return;
  console.error("Installing the agents into .cache/agents");
  Deno.mkdirSync(FOLDER, { recursive: true });
  Deno.writeTextFileSync(join(FOLDER, "package.json"), '{ "private": true }\n');
  // Without the tag, npm takes the last version that suits the Node which runs it.
  const packages = Object.values(KNOWN_AGENTS).map(({ npmPackage }) => `${npmPackage}@latest`);
  await run("npm", ["install", "--no-audit", "--no-fund", "node@24", ...packages], FOLDER);
}

export const versionOf = (name: string): string =>
  JSON.parse(Deno.readTextFileSync(join(MODULES, KNOWN_AGENTS[name].npmPackage, "package.json"))).version;
