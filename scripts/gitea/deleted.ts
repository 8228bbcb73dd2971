// A comment that mentions an issue is deleted, which leaves a `null` in that timeline.
import { equal } from "../../tests/support/assert.ts";
import { checkByPolling, type People, Project } from "./project.ts";

export async function deleted(people: People): Promise<void> {
  const { writer, stranger } = people;
  const project = await Project.create(people, "owner/deleted");
  for (let i = 0; i < 3; i++) await project.open(writer);

  async function leaveNullOn(number: number): Promise<void> {
    const { id } = await project.comment(stranger, 3, `Same as #${number}`);
    await stranger.call("DELETE", `${project.path}/issues/comments/${id}`);
    equal(await writer.call("GET", `${project.path}/issues/${number}/timeline`), [null]);
  }

  await leaveNullOn(1);
  await leaveNullOn(2);
  await using polled = await project.stage({ poll: true });
  const check = await checkByPolling(polled);
  await check("a mention is deleted, and a label is polled", ["fix"], () => project.label(1, "agent"));

  await using hooked = await project.stage({ webhook: true });
  await project.addHook(hooked);
  await hooked.serve();
  await project.label(2, "agent");
  await hooked.awaitJobs(1);
  equal(await hooked.queued(), ["fix#2"]);
  console.log("ok  a mention is deleted, and a label comes by webhook: fix");
}
