// What was done after an event means the same on every forge, and through either door.
import { headsBefore } from "../../src/forges/heads.ts";
import { wasUndone } from "../../src/gate/timeline.ts";
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { watching } from "../github/helpers.ts";
import { equal } from "../support/assert.ts";
import { rule, test } from "../support/site.ts";
import { Azure } from "./support/azure.ts";
import { startScene } from "./support/forgejo/scene.ts";
import { GitLab } from "./support/gitlab.ts";

/** Each gives a postern that is polling, a stranger's issue, a writer's pull request, and the forge's people. */
const FORGES = {
  async github() {
    const triggers = [
      rule({ type: "label", any: ["agent"] }, "fix"),
      rule({ type: "pull_request", action: ["synchronize"] }, "review"),
    ];
    const rig = await watching({ triggers }, ({ repo, github }) => ({
      issue: repo.openIssue({ by: github.stranger }).item,
      pull: repo.openPull().item,
    }));
    return { rig, ...rig.made, people: rig.github, deliver: (delivery) => rig.deliver(delivery) };
  },
  async gitlab() {
    const gitlab = new GitLab();
    const rig = await gitlab.startPolling();
    const { issue, pull } = gitlab;
    return { rig, issue, pull, people: gitlab, deliver: (delivery) => gitlab.deliver(delivery) };
  },
  async forgejo() {
    const scene = await startScene();
    return { ...scene, people: scene.forgejo };
  },
};

/** Collects the final confirmations that the forge gives from now on. */
function listen({ plan }) {
  const heard = [];
  const [connection] = plan.connections;
  const confirm = connection.confirm.bind(connection);
  connection.confirm = async (...question) => {
    const answer = await confirm(...question);
    if (answer.event && !answer.lapsed) heard.push(answer);
    return answer;
  };
  return heard;
}

/** The events that a webhook door makes of `request`. */
async function eventsIn({ plan }, request) {
  return plan.forges[0].receiver(request.headers)(await request.bytes()).events;
}

const closeAndReopen = (issue, by, pass) => [issue.close({ by }), pass(), issue.reopen({ by })];

/** What follows a writer's label, and whether the label still starts a job. */
const SEQUELS = {
  "a writer closes the item": [({ issue }) => issue.close(), false],
  "a writer closes and reopens it": [
    ({ issue, people }, pass) => closeAndReopen(issue, people.writer, pass),
    false,
  ],
  "a writer takes it off": [({ issue }) => issue.unlabel("agent"), false],
  "the stranger who wrote the item closes it": [
    ({ issue, people }) => issue.close({ by: people.stranger }),
    true,
  ],
  "the stranger closes and reopens it": [
    ({ issue, people }, pass) => closeAndReopen(issue, people.stranger, pass),
    true,
  ],
  "the agent closes the item": [({ issue, people }) => issue.close({ by: people.agent }), true],
  "the agent takes it off": [({ issue, people }) => issue.unlabel("agent", { by: people.agent }), true],
};

for (const [forge, start] of Object.entries(FORGES)) {
  for (const door of ["webhook", "poll"]) {
    for (const [sequel, [act, stands]] of Object.entries(SEQUELS)) {
      test(`${forge}, ${door}: a label ${stands ? "stands" : "ends"} if ${sequel}`, async () => {
        const scene = await start();
        await using rig = scene.rig;
        const pass = () => rig.clock.advance(10 * SECOND);
        pass();
        const label = scene.issue.label("agent");
        pass();
        act(scene, pass);
        await (door === "poll" ? rig.poll(2 * MINUTE) : scene.deliver(label));
        await rig.retry(6 * MINUTE);
        const outcomes = (await rig.history()).filter(({ kind }) => kind === "labeled").map(({ outcome }) =>
          outcome
        );
        equal(outcomes.filter((outcome) => outcome !== "waiting"), [stands ? "queued" : "refused"]);
      });
    }

    test(`${forge}, ${door}: each of three pushes names the heads before it, and no later one`, async () => {
      const scene = await start();
      await using rig = scene.rig;
      const heard = listen(rig);
      const receive = rig.send.bind(rig);
      rig.send = async (request) => {
        const events = await eventsIn(rig, request.clone());
        heard.push(...events.filter(({ partial }) => !partial).map((event) => ({ event })));
        return await receive(request);
      };
      const pushes = [];
      for (const digit of "123") {
        rig.clock.advance(door === "poll" ? HOUR : 0);
        pushes.push(scene.pull.push({ sha: digit.repeat(40) }));
        if (door === "poll") await rig.poll(2 * MINUTE);
      }
      if (door === "webhook") { for (const push of pushes.toReversed()) await scene.deliver(push); }

      const earlierThan = (digit) =>
        heard.find(({ event }) => event.kind === "pushed" && event.item.head.sha === digit.repeat(40))
          .event.earlierHeads.filter((sha) => /^(\d)\1+$/.test(sha)).map(([digit]) => digit);
      equal(earlierThan("1"), []);
      equal(earlierThan("2"), ["1"]);
      equal(earlierThan("3").at(-1), "2");
    });
  }

  test(`${forge}: a confirmed removal names its actor, its label and the author, and whether it was undone`, async () => {
    const { rig: started, issue, people, deliver } = await start();
    await using rig = started;
    await deliver(issue.label("agent"));
    rig.clock.advance(10 * SECOND);
    const heard = listen(rig);
    const removal = issue.unlabel("agent");
    rig.clock.advance(10 * SECOND);
    await deliver(removal);
    const confirmation = heard.find(({ event }) => event.kind === "unlabeled");
    const { actor, removed, item } = confirmation.event;
    equal([actor.id, removed, item.author.id], [people.writer.id, ["agent"], people.stranger.id]);
    equal(wasUndone(confirmation), false);
    equal(wasUndone({ ...confirmation, later: [{ kind: "labeled", label: "Agent" }] }), true);
  });
}

test("azure: each of three pushes names the heads before it, and a later close ends one", async () => {
  const azure = new Azure();
  await using rig = await azure.start();
  const heard = listen(rig);
  azure.open();
  const push = (digit) => (rig.clock.advance(SECOND), azure.push(digit.repeat(40)));
  await azure.play(...[..."123"].map(push).reverse());
  equal(heard.map(({ event }) => event.earlierHeads.map(([digit]) => digit).join("")), ["012", "01", "0"]);

  const last = push("4");
  rig.clock.advance(10 * SECOND);
  azure.abandon();
  await azure.play(last);
  equal((await rig.outcomes()).at(-1), "refused:item-closed");
});

test("gitlab: a line comment waits for the rest of its review without a failure", async () => {
  const gitlab = new GitLab();
  await using rig = await gitlab.start();
  const review = gitlab.pull.review({ comments: [{ body: "@agent go" }] });
  for (const delivery of review.deliveries ?? [review]) await gitlab.deliver(delivery);
  await rig.retry(5 * SECOND);
  equal(await rig.queued(), ["reply#7"]);
  equal((await rig.outcomes()).filter((outcome) => /failed/.test(outcome)), []);
});

Deno.test("headsBefore() leaves out a commit that a force push returned to", () => {
  equal(headsBefore("b", ["z", "a", "b", "a"]), ["z"]);
  equal(headsBefore("a", ["a", "b", "a"]), ["b"]);
  equal(headsBefore("c", ["a", "b"]), []);
});
