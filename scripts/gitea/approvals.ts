// A stranger changes what a writer has approved, before polling sees the approval.
import { equal } from "../../tests/support/assert.ts";
import { rule, TRIGGERS } from "../../tests/forges/support/forgejo/scene.ts";
import { until } from "../../tests/support/wait.ts";
import { checkByPolling, pause, type People, Project } from "./project.ts";

export async function approvals(people: People): Promise<void> {
  const { writer, stranger } = people;
  const project = await Project.create(people, "owner/approvals");
  const fork = await project.fork();
  for (let i = 0; i < 3; i++) await project.open(stranger);
  const heads: string[] = [];
  for (const branch of ["kept", "moved"]) {
    heads.push(await project.commit(stranger, { new_branch: branch }, fork));
    await project.openPull(stranger, `stranger:${branch}`);
  }
  await pause();

  const onLabel = rule({ type: "pull_request", action: ["label_updated"], any: ["audit"] }, "audit");
  await using stage = await project.stage({ poll: true }, [TRIGGERS[0], onLabel]);
  const check = await checkByPolling(stage);
  const after = (number: number, label: string, ...acts: (() => Promise<unknown>)[]) => async () => {
    await project.label(number, label);
    for (const act of acts) await pause().then(act);
  };
  const thanks = (number: number) => () => project.comment(stranger, number, "Thanks");
  const edit = (number: number, changes: object) => () => project.change(stranger, number, changes);
  async function push(): Promise<void> {
    const sha = await project.commit(stranger, { branch: "moved" }, fork);
    const timeline = `${project.path}/issues/5/timeline`;
    await until(async () => JSON.stringify(await writer.call("GET", timeline)).includes(sha));
  }

  await check("a label, then the stranger's comment", ["fix"], after(1, "agent", thanks(1)));
  await check(
    "a label, an edit, and a comment over it",
    ["changed"],
    after(2, "agent", edit(2, { body: "Other" }), thanks(2)),
  );
  await check("a label, then a new title", ["changed"], after(3, "agent", edit(3, { title: "Other" })));
  await check("a label on a pull request, then a comment", ["audit"], after(4, "audit", thanks(4)));
  await check("a label on a pull request, then a push", ["changed"], after(5, "audit", push));
  equal((await stage.jobs()).map(({ target }) => target.head?.sha ?? target.body), ["Its text", heads[0]]);
}
