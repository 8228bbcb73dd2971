// Whoever asked can see on the forge what became of it, and nobody else gets an answer.
import { changeJob } from "../../src/jobs/change.ts";
import { readJobRow } from "../../src/jobs/read.ts";
import { SECOND } from "../../src/system/clock.ts";
import { equal } from "../support/assert.ts";
import { LABEL, PHRASE, story } from "./story.ts";

/** Gives postern time for a few writes, which it makes a second apart. */
async function tell({ rig, clock }) {
  await rig.intake.journal.flush();
  for (let second = 0; second < 8; second++) {
    await rig.service.feedback.startDueCalls();
    await rig.service.feedback.idle();
    clock.advance(SECOND);
  }
}

/** Ends the waiting job on `item` as a worker would. */
async function end({ rig, clock }, item, state) {
  const { id } = (await rig.jobs()).find(({ target }) => target.title === item.state.title);
  const jobStore = { store: rig.store, journal: rig.intake.journal, clock };
  const change = { to: { state, endedAt: clock.now() }, outcomes: [state], step: "withdraw" };
  await changeJob(jobStore, await readJobRow(rig.store, id), change);
}

story("reactions follow a request to its end, where it was made", { jobs: [] }, async (scene) => {
  const { face, issue, own, pull, forked, stranger, see } = scene;
  const [asked, begged] = [own.comment("@agent go"), forked.comment("@agent go", { by: stranger })];
  const shown = () =>
    [issue, pull, asked.comment, own, begged.comment].map((on) => face.reactionsOn(on).join());

  await see(issue.label("agent"), pull.label("agent"), asked, begged);
  await tell(scene);
  equal(shown(), ["eyes", "eyes", "eyes", "", ""]);

  await end(scene, issue, "failed");
  await end(scene, own, "succeeded");
  await see(pull.unlabel("agent"));
  await tell(scene);
  equal(shown(), ["eyes,confused", "", "eyes,rocket", "", ""]);
});

story("a held request says so", {
  rules: [[{ ...LABEL[0], maxPerDay: 1 }, "fix"]],
  jobs: ["fix issue"],
}, async (scene) => {
  await scene.see(scene.issue.label("agent"));
  await scene.see(scene.own.label("agent"));
  await tell(scene);
  equal(scene.face.reactionsOn(scene.own), ["confused"]);
});

story("postern's one comment starts nothing, even if its account may", {
  rules: [
    [{ type: "comment", phrase: "postern" }, "echo"],
    [{ type: "comment", phrase: "job" }, "echo"],
    PHRASE,
  ],
  env: { POSTERN_FEEDBACK: "comments", POSTERN_SELF: "none" },
  jobs: [],
}, async (scene) => {
  const { server, issue, agent, rig, see } = scene;
  await see(issue.comment("@agent go"));
  await tell(scene);
  await see(...server.caused.splice(0));
  await rig.restart();
  await end(scene, issue, "failed");
  await tell(scene);
  await see(...server.caused.splice(0));
  equal(issue.comments.filter(({ author }) => author === agent).length, 1);
});
