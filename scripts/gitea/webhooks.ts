// Webhooks alone.
import { equal, match } from "../../tests/support/assert.ts";
import { until } from "../../tests/support/wait.ts";
import {
  type Check,
  decisionsIn,
  expectOutcomes,
  type LogLine,
  pause,
  type People,
  Project,
} from "./project.ts";

export async function webhooks(people: People): Promise<void> {
  const { gitea, owner, writer, stranger, agent } = people;
  const project = await Project.create(people, "owner/hooks");
  await using stage = await project.stage({ webhook: true });
  const hook = await project.addHook(stage);

  await project.grant("agent", "write");
  match((await stage.run(["doctor"])).output, /cannot ask who has write access/);
  await project.grant("agent", "admin");
  const doctor = await stage.run(["doctor"]);
  equal(doctor.code, 0, doctor.output);
  console.log("ok  doctor objects until the token's account is an administrator");

  const postern = await stage.serve();
  let seen = 0;
  const check: Check = async (story, outcomes, act) => {
    await act();
    const decided = (): LogLine[] => decisionsIn(postern.lines).slice(seen);
    await until(() => decided().length >= outcomes.length, () => `${story}:\n${postern.output}`);
    await pause();
    expectOutcomes(story, outcomes, decided());
    seen += outcomes.length;
  };

  const [SILENT, UNLISTED] = ["no-trigger-phrase", "no-allowlisted-label"];
  await check("a stranger opens #1, asking for the label", [SILENT], () => project.open(stranger, ["agent"]));
  await check("a writer adds the label", ["fix"], () => project.label(1, "agent"));
  await check("and another", [UNLISTED], () => project.label(1, "bug"));
  await check("and removes the other", ["no-label-change"], () => project.unlabel(1, "bug"));
  await check("a writer opens #2 with the label", [SILENT, "fix"], () => project.open(writer, ["agent"]));
  await check("and removes it", ["no-label-change", "label-removed"], () => project.unlabel(2, "agent"));
  await check("a writer opens #3 as wip", [SILENT, UNLISTED], () => project.open(writer, ["wip"]));
  await check("sets the labels to wip and agent", [UNLISTED], () => project.setLabels(3, "wip", "agent"));
  await check("then to bug", [UNLISTED], () => project.setLabels(3, "bug"));
  await check("then to agent", ["fix"], () => project.setLabels(3, "agent"));

  await check("a writer comments", ["reply"], () => project.comment(writer, 1));
  await check("the repository's owner comments", ["reply"], () => project.comment(owner, 1));
  await check("a stranger comments", ["author-not-allowed"], () => project.comment(stranger, 1));
  await check("the agent comments", ["self"], () => project.comment(agent, 1));
  await check("a stranger opens #4 and closes it", [SILENT, "closer-not-allowed"], async () => {
    await project.open(stranger);
    await project.change(stranger, 4, { state: "closed" });
  });
  await check("a writer closes #2", ["wrap"], () => project.change(writer, 2, { state: "closed" }));

  await project.commit(writer, { new_branch: "topic" });
  await check("a writer opens pull request #5", ["review"], () => project.openPull(writer, "topic"));
  await check("pushes to it", ["review"], () => project.commit(writer, { branch: "topic" }));
  await check("and comments on it", ["reply"], () => project.comment(writer, 5));
  await project.commit(stranger, { new_branch: "patch" }, await project.fork());
  await check(
    "a stranger opens #6",
    ["pr-author-not-allowed"],
    () => project.openPull(stranger, "stranger:patch"),
  );
  await check("a writer labels it", ["audit"], () => project.label(6, "audit"));

  const jobs = await stage.jobs();
  const visit = await gitea.browse("owner");
  const hookPage = `/${project.name}/settings/hooks/${hook.id}`;
  await visit(hookPage);
  for (const { id, trigger: { deliveryId } } of [jobs[0], ...jobs.slice(-5)]) {
    await check(`Replay of ${id}`, ["duplicate"], () => visit(`${hookPage}/replay/${deliveryId}`, {}));
  }

  equal(
    await stage.queued(),
    ["audit#6", "fix#1", "fix#3", "reply#1", "reply#1", "reply#5", "review#5", "review#5", "wrap#2"],
  );
  const { repo, target, trigger } = jobs.at(-1);
  equal([repo, target.head.repo, trigger.sender], [project.name, { full_name: "stranger/hooks" }, {
    id: writer.id,
  }]);
  console.log(`ok  ${seen} decisions left ${jobs.length} jobs waiting`);
}
