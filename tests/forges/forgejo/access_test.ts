import { equal, match } from "../../support/assert.ts";
import { test } from "../../support/site.ts";
import { rule, startScene } from "../support/forgejo/scene.ts";

const start = (options) =>
  startScene({ ...options, env: { FORGEJO_POLL_REPOS: undefined, ...options?.env } });

async function outcomesOf(scene, people) {
  for (const by of people) await scene.deliver(scene.own.comment("@agent go", { by }));
  return await scene.decided();
}

/** A member of a new team on acme/web. */
function memberOf({ forgejo, repo }, name, rights) {
  const account = forgejo.createAccount(`in-${name}`);
  forgejo.org.createTeam(name, rights, { members: [account], repos: [repo] });
  return account;
}

const REFUSED = "refused:author-not-allowed";

for (const flavour of ["forgejo", "gitea"]) {
  test(`${flavour}: a team's right to the code decides, whatever its other rights`, async () => {
    await using scene = await start({ server: { flavour } });
    const { forgejo } = scene;
    forgejo.org.owners.members.add(forgejo.agent);
    const people = [
      memberOf(scene, "triage", { code: "none", issues: "write" }),
      memberOf(scene, "coders", { code: "write", wiki: "read" }),
      memberOf(scene, "readers", { code: "read", pulls: "write" }),
      memberOf(scene, "leads", "admin"),
      forgejo.writer,
      forgejo.stranger,
    ];
    equal(await outcomesOf(scene, people), [REFUSED, "queued", REFUSED, "queued", "queued", REFUSED]);
  });

  test(`${flavour}: a team that the token cannot see into holds its members, and no stranger`, async () => {
    for (const blinding of ["outside", "in another team", "no scope"]) {
      await using scene = await start({ server: { flavour } });
      const { rig, forgejo } = scene;
      const coder = memberOf(scene, "coders", { code: "write", wiki: "read" });
      if (blinding === "in another team") forgejo.org.createTeam("bots", {}, { members: [forgejo.agent] });
      if (blinding === "no scope") forgejo.scopes = ["read:repository", "read:issue", "read:user"];
      const people = [coder, forgejo.stranger, forgejo.writer];
      equal(await outcomesOf(scene, people), ["held:lookup-failed", REFUSED, "queued"], blinding);
      match((await rig.history())[0].detail, /cannot see who is in the team coders.*read:organization/);
    }
  });
}

test("forgejo: a team that writes everything needs no look into it", async () => {
  await using scene = await start();
  equal(await outcomesOf(scene, [memberOf(scene, "all", { code: "write", issues: "write" })]), ["queued"]);
});

test("forgejo: a token limited to some repositories holds a writer at once, and says why", async () => {
  await using scene = await start({ server: { limitedToken: true } });
  const { rig, forgejo } = scene;
  equal(await outcomesOf(scene, [forgejo.writer, forgejo.stranger]), ["held:lookup-failed", REFUSED]);
  match((await rig.history())[0].detail, /must not be limited to some repositories/);
});

test("forgejo: the owner has write access, and a login's former holder has not", async () => {
  await using scene = await start();
  const { forgejo, repo, forked } = scene;
  repo.transfer(forgejo.admin);
  const people = [forgejo.admin, { id: 77, login: "wendy" }, { id: 78, login: "gone" }, { deleted: true }];
  await outcomesOf(scene, people);
  await scene.deliver(forked.push({ by: forgejo.writer }));
  equal(await scene.decided(), [
    "queued",
    REFUSED,
    REFUSED,
    "refused:missing-sender-id",
    "refused:pr-author-not-allowed",
  ]);
});

test("forgejo: a writer who is renamed before the lookup is still a writer", async () => {
  await using scene = await start();
  const { forgejo, own } = scene;
  const delivery = own.comment("@agent go");
  forgejo.writer.rename("gwen");
  forgejo.stranger.rename("wendy");
  await scene.deliver(delivery);
  equal(await outcomesOf(scene, [forgejo.stranger]), ["queued", REFUSED]);
});

test("forgejo: on.actors takes a team, which only narrows", async () => {
  const triggers = [rule({ type: "comment", phrase: "@agent", actors: ["acme/Release"] }, "deploy")];
  await using scene = await start({ triggers });
  const { forgejo: { org, agent, writer, otherWriter, stranger } } = scene;
  org.createTeam("release", {}, { members: [agent, writer, stranger] });
  equal(await outcomesOf(scene, [writer, otherWriter, stranger]), [
    "queued",
    "refused:actor-not-listed",
    REFUSED,
  ]);
});

test("forgejo: a team in on.actors that the token cannot see holds the request", async () => {
  const triggers = [rule({ type: "comment", phrase: "@agent", actors: ["acme/release"] }, "deploy")];
  await using scene = await start({ triggers });
  const { org, writer } = scene.forgejo;
  org.createTeam("release", {}, { members: [writer] });
  equal(await outcomesOf(scene, [writer]), ["held:lookup-failed"]);
});

test("forgejo: FORGEJO_BOT_ID stands in for a token that cannot read its user", async () => {
  const server = { scopes: ["read:repository", "read:issue"] };
  await using scene = await start({ server, env: { FORGEJO_BOT_ID: "5" } });
  equal(await outcomesOf(scene, [scene.forgejo.agent, scene.forgejo.writer]), ["refused:self", "queued"]);
});

const HELD = "held:lookup-failed";

for (
  const [list, row, outcomes] of [
    ["teams", { id: "odd" }, ["queued", "queued", HELD, REFUSED]],
    ["assignees", null, ["queued", "queued", REFUSED, REFUSED]],
    ["assignees", { id: "odd" }, ["queued", "queued", REFUSED, HELD]],
  ]
) {
  test(`${JSON.stringify(row)} among the ${list} holds only those whom it could admit`, async () => {
    await using scene = await start();
    const { rig, forgejo } = scene;
    forgejo.org.owners.members.add(forgejo.agent);
    const coder = memberOf(scene, "coders", { code: "write", wiki: "read" });
    const triager = memberOf(scene, "triage", { code: "none", issues: "write" });
    const { fetch } = rig.system;
    rig.system.fetch = async (url, init) => {
      const response = await fetch(url, init);
      return url.endsWith(`/${list}`) ? Response.json([row, ...await response.json()]) : response;
    };
    await rig.restart();
    equal(await outcomesOf(scene, [forgejo.writer, coder, triager, forgejo.stranger]), outcomes);
  });
}
