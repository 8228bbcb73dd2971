import { Unavailable } from "../../src/forges/forge.ts";
import { equal, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { GitLab } from "./support/gitlab.ts";
import { faults } from "./support/gitlab/mod.ts";

/** The forge's `Feedback`, and the requests that `deliveries` made. */
async function ask(gitlab, ...deliveries) {
  await gitlab.play(...deliveries);
  const requests = (await gitlab.rig.history()).flatMap(({ request }) => request ?? []);
  return { feedback: await gitlab.rig.plan.connections[0].feedback(), requests };
}

test("gitlab: a reaction goes on the comment or the item, once, and only its own is taken back", async () => {
  const gitlab = new GitLab();
  await using _rig = await gitlab.start();
  const commented = gitlab.pull.comment("@agent go");
  const { feedback, requests } = await ask(gitlab, gitlab.issue.label("agent"), commented);
  commented.comment.awards.push({ id: 1, name: "eyes", user: gitlab.writer });
  for (const request of requests) {
    for (const reaction of ["eyes", "eyes", "rocket"]) await feedback.react(request, reaction);
    for (const reaction of ["eyes", "eyes"]) await feedback.unreact(request, reaction);
  }
  const shown = ({ awards }) => awards.map(({ name, user }) => `${user.login} ${name}`);
  equal([gitlab.issue, gitlab.pull, commented.comment].map(shown), [["agent rocket"], [], [
    "wendy eyes",
    "agent rocket",
  ]]);
});

test("gitlab: a comment is posted, found and edited, and runs no quick action", async () => {
  const gitlab = new GitLab();
  await using _rig = await gitlab.start();
  const { feedback, requests: [request] } = await ask(gitlab, gitlab.issue.label("agent"));
  const since = gitlab.now();
  gitlab.issue.comment("<!-- mark -->", { by: gitlab.stranger });
  equal(await feedback.find(request, "mark", since), undefined);
  const id = await feedback.post(request, "/close\n<!-- mark -->");
  equal(await feedback.find(request, "mark", since), id);
  await feedback.edit(request, id, "Done\n/merge");
  equal(gitlab.issue.comments.at(-1).body, "Done\n\\/merge");
  equal(gitlab.model.quickActions, []);
});

test("gitlab: feedback that is refused or limited leaves the lookups alone", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const { feedback, requests: [request] } = await ask(gitlab, gitlab.issue.label("agent"));
  gitlab.model.scopes = ["read_api"];
  await rejects(
    feedback.react(request, "eyes"),
    (error) => error.outlook === "never" && error.status === 403,
  );
  gitlab.model.intercept = faults.times(1, () => faults.rateLimited({ status: 429, retryAfter: 600 }));
  for (let i = 0; i < 2; i++) await rejects(feedback.post(request, "Queued"), Unavailable);
  await gitlab.play(gitlab.pull.label("audit"));
  equal(await rig.queued(), ["audit#7", "fix#7"]);
});
