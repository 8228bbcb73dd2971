// postern request, for items that were labelled before postern began.
import { equal, match } from "../../tests/support/assert.ts";
import { pause, type People, Project } from "./project.ts";

const RULES = [
  { on: { type: "label", any: ["agent"] }, run: { kind: "forgejo", flow: "fix" } },
  {
    on: { type: "pull_request", action: ["label_updated"], any: ["audit"] },
    run: { kind: "forgejo", flow: "audit" },
  },
];

export async function request(people: People): Promise<void> {
  const { writer, stranger, gitea } = people;
  const project = await Project.create(people, "owner/by-hand");
  await project.open(writer, ["agent"]);
  const sha = await project.commit(stranger, { new_branch: "topic" }, await project.fork());
  await project.openPull(stranger, "stranger:topic");
  await project.label(2, "audit");
  await pause();
  await using stage = await project.stage({ poll: true }, RULES);
  await stage.arm();

  async function check(story: string, item: string, said: RegExp): Promise<void> {
    match((await stage.run(["request", item, "--yes"])).output, said);
    console.log(`ok  ${story}`);
  }
  await check("an issue", `${project.name}#1`, /Its text[^]*Queued/);
  await check(
    "a fork's pull request",
    `${gitea.url}/${project.name}/pulls/2`,
    /fork stranger\/by-hand[^]*Queued/,
  );
  await check("an item that does not exist", `${project.name}#9`, /there is no/);
  await project.change(writer, 1, { state: "closed" });
  await check("a closed issue", `${project.name}#1`, /is closed/);
  equal((await stage.jobs()).map(({ flow, target }) => [flow, target.head?.sha]), [["fix", undefined], [
    "audit",
    sha,
  ]]);
  const reactions = await writer.call<{ content: string }[]>("GET", `${project.path}/issues/2/reactions`);
  equal(reactions.map(({ content }) => content), ["eyes"]);
}
