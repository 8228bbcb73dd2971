// A new user's start, with nothing but the server's address and a token.
import { equal, match, rejects } from "../../tests/support/assert.ts";
import { type People, Project } from "./project.ts";

export async function init(people: People): Promise<void> {
  const { owner, writer, agent } = people;
  const project = await Project.create(people, "owner/start");
  await using stage = await project.stage({});
  Deno.removeSync(`${stage.dir}/triggers.json`);
  const url = ["--url", `http://127.0.0.1:${stage.port}`];
  for (
    const args of [["init", "--repo", project.name, "--yes", ...url], ["init", "--webhook", "--yes", ...url]]
  ) {
    const { code, output } = await stage.run(args, { env: { FORGEJO_ADMIN_TOKEN: owner.token } });
    equal(code, 0, output);
  }
  const doctor = await stage.run(["doctor"]);
  equal(doctor.code, 0, doctor.output);
  equal((await owner.call<unknown[]>("GET", `${project.path}/hooks`)).length, 1);
  console.log("ok  init makes one webhook, also when run again, and doctor is content");

  const said = async (FORGEJO_TOKEN: string): Promise<string> =>
    (await stage.run(["doctor"], { env: { FORGEJO_TOKEN } })).stdout.replace(/\s+/g, " ");
  match(await said(agent.token), /lacks the scope write:repository/);
  match(await said(owner.token), /the credential may push and open pull requests/);
  console.log("ok  doctor tells a token that may push from one that may not");

  await stage.serve();
  await project.open(writer, ["agent"]);
  const [{ kind, target }] = await stage.awaitJobs(1);
  equal([kind, target.number], ["forgejo", 1]);
  console.log("ok  a label comes through that webhook");

  await project.commit(owner, { new_branch: "agent/issue-1" });
  await project.openPull(owner, "agent/issue-1");
  const review = { event: "REQUEST_CHANGES", body: "Rename this." };
  await rejects(owner.call("POST", `${project.path}/pulls/2/reviews`, review));
  await writer.call("POST", `${project.path}/pulls/2/reviews`, review);
  equal((await stage.awaitJobs(2))[1].target.number, 2);
  console.log(
    "ok  a request for changes on the agent's branch needs no phrase, and its author cannot make one",
  );
  // The next story's doctor would find this hook, which is made for other rules.
  await owner.call("DELETE", project.path);
}
