// Runs the real coding agents in the sandbox, against a simulated GitHub and a model on loopback.
// Arguments choose among the agents.
import { KNOWN_AGENTS } from "../src/agent/agents/mod.ts";
import { messageOf } from "../src/system/errors.ts";
import { installAgents, versionOf } from "./agents/install.ts";
import { STORIES, tell } from "./agents/stories.ts";

const known = Object.keys(KNOWN_AGENTS);
if (Deno.args.some((name) => !known.includes(name))) {
  console.error(`usage: deno task agents ${known.map((name) => `[${name}]`).join(" ")}`);
  Deno.exit(2);
}

await installAgents();
for (const name of Deno.args.length ? Deno.args : known) {
  console.log(`${name} ${versionOf(name)}`);
  const told = (story: typeof STORIES[number]): Promise<void> =>
    tell(story, name).then((outcome) => console.log(`  ✓ ${story.title}: ${outcome}`), (error) => {
      console.log(`  ✗ ${story.title}: ${messageOf(error)}`);
      Deno.exitCode = 1;
    });
  for (const story of STORIES.filter(({ mostlyWaits }) => !mostlyWaits)) await told(story);
  await Promise.all(STORIES.filter(({ mostlyWaits }) => mostlyWaits).map(told));
}
