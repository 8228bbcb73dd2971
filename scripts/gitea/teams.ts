// An organisation whose teams have different rights to the code and to the issues.
import { match } from "../../tests/support/assert.ts";
import { checkByPolling, type People, Project } from "./project.ts";
import type { User } from "./server.ts";

export async function teams(people: People): Promise<void> {
  const { gitea, owner: { call }, writer, stranger } = people;
  await call("POST", "/orgs", { username: "acme" });
  const project = await Project.create(people, "acme/web");

  async function createTeam(
    name: string,
    units_map: Record<string, string>,
  ): Promise<User & { team: number }> {
    const member = await gitea.addUser(`in-${name}`, ["all"]);
    const { id: team } = await call("POST", "/orgs/acme/teams", { name, permission: "write", units_map });
    await call("PUT", `/teams/${team}/repos/${project.name}`);
    await call("PUT", `/teams/${team}/members/in-${name}`);
    return { ...member, team };
  }
  const coder = await createTeam("coders", {
    "repo.code": "write",
    "repo.issues": "read",
    "repo.wiki": "read",
  });
  const triager = await createTeam("triage", { "repo.code": "none", "repo.issues": "write" });
  await project.open(writer);

  await using stage = await project.stage({ poll: true });
  const check = await checkByPolling(stage);
  const REFUSED = "author-not-allowed";
  match((await stage.run(["doctor"])).output, /cannot see who is in the team coders/);
  await check("a coder asks, unseen by the token", ["lookup-failed"], () => project.comment(coder, 1));
  await check("a stranger does", [REFUSED], () => project.comment(stranger, 1));

  await call("PUT", `/teams/${coder.team}/members/agent`);
  await check("with the agent in that team, a coder asks", ["reply"], () => project.comment(coder, 1));
  await check("a triager asks", [REFUSED], () => project.comment(triager, 1));
  await check(
    "and adds the label",
    [REFUSED],
    () => triager.call("POST", `${project.path}/issues/1/labels`, { labels: [project.labelIds.agent] }),
  );
  await check("a collaborator asks", ["reply"], () => project.comment(writer, 1));
}
