import { Unavailable } from "../../../src/forges/forge.ts";
import { equal, ok, rejects } from "../../support/assert.ts";
import { test } from "../../support/site.ts";
import { faults } from "../support/forgejo/mod.ts";
import { startScene, testEachWay } from "../support/forgejo/scene.ts";

const requestsOf = async (rig) =>
  (await rig.history()).filter(({ outcome }) => outcome === "queued").map(({ request }) => request);
const feedbackOf = (rig) => rig.plan.connections[0].feedback();

testEachWay("a reaction goes where the request was made", {}, async ({ rig, issue, own, pull, see }) => {
  const commented = own.comment("@agent go");
  await see(issue.label("agent"), commented);
  const summed = pull.review({ body: "@agent go" });
  await see(summed);
  const lined = pull.review({ comments: [{ body: "@agent go" }] });
  await see(lined);

  const feedback = await feedbackOf(rig);
  for (const request of await requestsOf(rig)) {
    for (const reaction of ["eyes", "rocket", "rocket"]) await feedback.react(request, reaction);
    for (const reaction of ["eyes", "confused"]) await feedback.unreact(request, reaction);
  }
  const places = [issue, commented.comment, summed.review.entry, lined.review.lines[0]];
  equal(places.map(({ reactions }) => [...reactions]), Array(4).fill(["agent rocket"]));
  equal([own.reactions.size, pull.reactions.size], [0, 0]);
});

test("forgejo: a status comment is found again by its marker, only if it is the account's own", async () => {
  await using scene = await startScene();
  const { rig, forgejo, repo, issue } = scene;
  await scene.deliver(issue.label("agent"));
  const [[request], feedback, since] = [await requestsOf(rig), await feedbackOf(rig), rig.clock.now()];
  issue.comment("<!-- mark -->", { by: forgejo.stranger });
  equal(await feedback.find(request, "<!-- mark -->", since), undefined);
  repo.rename("site");
  const id = await feedback.post(request, "Queued <!-- mark -->");
  equal(await feedback.find(request, "<!-- mark -->", since), id);
  await feedback.edit(request, id, "Done; say @agent for more");
  equal(issue.comments.at(-1).body, "Done; say @agent for more");

  await scene.deliver(...forgejo.caused);
  await scene.poll();
  equal(await rig.queued(), ["fix#1"]);
});

test("forgejo: feedback that may not be written is final, and its rate limit pauses no lookup", async () => {
  await using scene = await startScene({
    server: { scopes: ["read:repository", "read:issue", "read:user"] },
  });
  const { rig, forgejo, issue, own } = scene;
  await scene.deliver(issue.label("agent"));
  const [[request], feedback] = [await requestsOf(rig), await feedbackOf(rig)];
  await rejects(feedback.react(request, "eyes"), { outlook: "never" });
  forgejo.intercept = faults.times(1, () => faults.rateLimited({ status: 429 }));
  ok(await feedback.react(request, "eyes").catch((error) => error) instanceof Unavailable);
  await scene.deliver(own.label("agent"));
  equal(await rig.queued(), ["fix#1", "fix#2"]);
});
