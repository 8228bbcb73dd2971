// Restarts, lost webhooks, failures, limits and renames lose no request and double none.
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { LABEL, PHRASE, PULL_LABEL, story, WITH_POLLING } from "./story.ts";

const REVIEW = [{ type: "pull_request", action: ["opened", "synchronize"] }, "review"];
const ALL_FOUR = ["fix issue", "reply own", "review pull", "review new"];
const askFour = ({ repo, issue, own, pull }) => [
  issue.label("agent"),
  own.comment("@agent go"),
  pull.push(),
  repo.openPull({ title: "new" }),
];

story("postern starts from now", {
  rules: [LABEL, PHRASE, PULL_LABEL, REVIEW],
  before({ issue, own, pull }) {
    issue.label("agent");
    own.comment("@agent go");
    pull.push();
  },
  jobs: ["reply issue"],
}, async ({ issue, own, pull, see }) => {
  await see(issue.comment("@agent go"), own.comment("Thanks"), pull.comment("Thanks"));
});

story("what is asked while postern is down is found when it is back", {
  rules: [LABEL, PHRASE, REVIEW],
  ways: WITH_POLLING,
  jobs: ALL_FOUR,
}, async (scene) => {
  askFour(scene);
  scene.clock.advance(3 * HOUR);
  await scene.restart();
  await scene.see();
  equal(await scene.queued(), ALL_FOUR.toSorted());
});

story("a lost webhook is made up for, also a lost withdrawal", {
  ways: WITH_POLLING,
  jobs: ["reply issue", "reply own"],
}, async ({ issue, own, pull, see, clock }) => {
  await see(issue.comment("@agent go"), pull.label("agent"));
  own.comment("@agent go");
  pull.unlabel("agent");
  clock.advance(MINUTE);
  await see();
});

story("an outage of the API, with a restart in it, only delays", {
  rules: [LABEL, PHRASE, REVIEW],
  jobs: ALL_FOUR,
}, async (scene) => {
  const { server, rig, clock, see } = scene;
  const acts = askFour(scene);
  server.intercept = () => faults.serverError(503);
  await see(...acts);
  await rig.restart();
  await see();
  equal(await scene.queued(), []);
  server.intercept = undefined;
  clock.advance(5 * MINUTE);
  await see();
  equal(await scene.queued(), ALL_FOUR.toSorted());
});

story("a rate limit is waited out", { jobs: ["fix issue", "reply own"] }, async (scene) => {
  const { server, issue, own, clock, see, queued } = scene;
  server.intercept = () => faults.rateLimited({ status: 429, retryAfter: 120 });
  await see(issue.label("agent"));
  server.intercept = undefined;
  const asked = server.traffic.total;
  await see(own.comment("@agent go"));
  equal([server.traffic.total, await queued()], [asked, []]);
  clock.advance(2 * MINUTE);
  await see();
  equal(await queued(), ["fix issue", "reply own"]);
});

story("a repository that fails stalls no other, and loses nothing", {
  repos: ["acme/api", "acme/web"],
  before: (scene) => scene.other = scene.server.createRepo("acme/api").openIssue({ title: "other" }).item,
  jobs: ["fix issue", "fix other"],
}, async ({ server, issue, other, clock, see, queued }) => {
  const isOther = new RegExp(`acme(/|%2F)api|(repositories|projects)/${other.repo.id}\\b`);
  server.intercept = ({ url }) => isOther.test(url) && faults.serverError(500);
  await see(other.label("agent"), issue.label("agent"));
  equal(await queued(), ["fix issue"]);
  server.intercept = undefined;
  clock.advance(10 * MINUTE);
  await see();
  equal(await queued(), ["fix issue", "fix other"]);
});

story("a renamed repository keeps its rules, and its jobs have the new name", {
  rules: [[{ ...PHRASE[0], repos: ["acme/web"] }, "reply"], LABEL],
  jobs: ["reply issue", "reply own"],
  check: (jobs) => equal(jobs.map(({ repo }) => repo), ["acme/web", "acme/site"]),
}, async ({ repo, issue, own, clock, see }) => {
  await see(issue.comment("@agent go"), own.label("agent"));
  repo.rename("site");
  clock.advance(SECOND);
  await see(own.comment("@agent go"), own.unlabel("agent"));
});

story("a writer who is renamed after asking is still a writer", {
  jobs: ["fix issue", "reply own"],
}, async ({ issue, own, writer, see }) => {
  const acts = [issue.label("agent"), own.comment("@agent go")];
  writer.rename("wanda");
  await see(...acts);
});

story("a stranger who takes a writer's former name gains nothing", { jobs: [] }, async (scene) => {
  const { issue, writer, stranger, see } = scene;
  const asked = issue.comment("@agent go", { by: stranger });
  stranger.rename("stanley");
  writer.rename("stan");
  await see(asked);
});

story("owner/* takes in a new repository from its first request", {
  repos: ["acme/*"],
  jobs: ["fix new"],
}, async ({ server, clock, see }) => {
  const repo = server.createRepo("acme/api");
  clock.advance(SECOND);
  await see(repo.openIssue({ title: "new", labels: ["agent"] }));
});

for (const skew of [-10 * MINUTE, 10 * MINUTE]) {
  story(`postern's clock may be off by ${skew / MINUTE} minutes`, {
    rules: [LABEL, PHRASE, REVIEW],
    jobs: ALL_FOUR,
  }, async (scene) => {
    scene.clock.step(skew);
    await scene.restart();
    await scene.see(...askFour(scene));
  });
}
