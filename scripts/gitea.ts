// Runs a real Gitea and real posterns on loopback, acts through Gitea's API, and checks what becomes of it.
// The program is `gitea` on the PATH, or the one that GITEA names. Arguments choose among the stories.
import { approvals } from "./gitea/approvals.ts";
import { deleted } from "./gitea/deleted.ts";
import { init } from "./gitea/init.ts";
import { outage } from "./gitea/outage.ts";
import { polling } from "./gitea/polling.ts";
import { gather } from "./gitea/project.ts";
import { request } from "./gitea/request.ts";
import { Gitea } from "./gitea/server.ts";
import { teams } from "./gitea/teams.ts";
import { webhooks } from "./gitea/webhooks.ts";
import { work } from "./gitea/work.ts";

const STORIES = Object.entries({ init, webhooks, polling, outage, teams, approvals, deleted, request, work });
const chosen = STORIES.filter(([name]) => !Deno.args.length || Deno.args.includes(name));
if (chosen.length < Deno.args.length) {
  console.error(`usage: deno task gitea ${STORIES.map(([name]) => `[${name}]`).join(" ")}`);
  Deno.exit(2);
}

await using gitea = new Gitea(Deno.env.get("GITEA") ?? "gitea");
try {
  await gitea.start();
} catch (error) {
  if (!(error instanceof Deno.errors.NotFound)) throw error;
  await gitea[Symbol.asyncDispose]();
  console.error("gitea was not found: put it on the PATH, or set GITEA to its full path");
  Deno.exit(2);
}
const people = await gather(gitea);
console.log(`Gitea ${(await people.owner.call<{ version: string }>("GET", "/version")).version}`);

for (const [name, story] of chosen) {
  console.log(`\n${name}`);
  await story(people);
}
