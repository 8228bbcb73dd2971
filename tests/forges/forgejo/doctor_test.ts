import { Settings } from "../../../src/config/settings.ts";
import { checkRepository } from "../../../src/forges/forgejo/diagnose.ts";
import { Rest } from "../../../src/forges/rest.ts";
import { equal, rejects } from "../../support/assert.ts";
import { test } from "../../support/site.ts";
import { startScene } from "../support/forgejo/scene.ts";

const worded = async (findings) =>
  (await Array.fromAsync(findings)).map(({ level, message }) => `${level}: ${message}`);

const ofToken = ({ rig }) => worded(rig.plan.connections[0].diagnose({ settings: new Settings(rig.env) }));

function ofRepository({ rig, forgejo: { url, token } }) {
  const api = new Rest(rig.system, `${url}/api/v1`, { authorization: `token ${token}` });
  return worded(checkRepository(api, "acme/web", rig.plan.rulebook.topics("forgejo")));
}

test("forgejo: doctor checks the token, and says what feedback would need", async () => {
  await using scene = await startScene({ env: { FORGEJO_BOT_ID: "6" } });
  const { forgejo } = scene;
  equal(await ofToken(scene), ["warn: FORGEJO_BOT_ID is 6, but the token is that of agent, user 5"]);
  forgejo.scopes = ["read:repository", "read:issue"];
  equal(await ofToken(scene), ["ok: people who ask get no feedback, which would need the scope write:issue"]);
  forgejo.token = "another";
  await rejects(scene.rig.plan.connections[0].identify(), /rejected the credential.*check FORGEJO_TOKEN/);
});

test("forgejo: doctor tries what postern will ask of a repository", async () => {
  await using scene = await startScene();
  const { forgejo, repo } = scene;
  const cannotAsk = ["fail: the token cannot ask who has write access"];
  equal(await ofRepository(scene), []);
  forgejo.limitedToken = true;
  equal(await ofRepository(scene), cannotAsk);
  forgejo.limitedToken = false;
  repo.grant(forgejo.agent, "write");
  equal(await ofRepository(scene), cannotAsk);

  repo.grant(forgejo.agent, "admin");
  forgejo.scopes = ["read:repository"];
  forgejo.org.createTeam("coders", { code: "write", wiki: "read" }, { repos: [repo] });
  equal(await ofRepository(scene), [
    "fail: the token cannot read what is done to issues",
    "warn: the token cannot see who is in the team coders, so its members' requests may be held",
  ]);
});
