import { startRig } from "../contract/face.ts";
import { heldFor } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { SECOND } from "../support/story.ts";

test("a writer outside on.actors cannot ask through a listed writer's body, on GitLab", async () => {
  const rules = [[{ type: "comment", phrase: "/deploy", actors: ["wendy"] }, "deploy"]];
  await using rig = await startRig("gitlab", { rules });
  const { server } = rig.face;
  const repo = server.createRepo("acme/web");
  await rig.poll();
  const [taken, own] = ["Some notes", "/deploy it"].map((body) => repo.openIssue({ body }).item);
  rig.clock.advance(SECOND);
  taken.edit("/deploy it", { by: server.otherWriter });
  own.edit("/deploy it, please");
  await rig.poll(SECOND);
  equal(await heldFor(rig), ["changed"]);
  equal(await rig.queued(), [`deploy#${own.number}`]);
});
