import { equal, rejects } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { Azure } from "./support/azure.ts";

/** The forge's `Feedback`, and the requests of a tag, a work item's comment and a pull request's. */
async function ask(azure) {
  azure.open();
  await azure.play(
    azure.retag("", "agent"),
    azure.comment("@agent go", { id: 99 }),
    azure.pullComment("@agent go"),
  );
  const requests = (await azure.rig.history()).flatMap(({ request }) => request ?? []);
  return { feedback: await azure.rig.plan.connections[0].feedback(), requests };
}

test("azure: comments get the nearest reaction that it has, and items none", async () => {
  const azure = new Azure();
  await using _rig = await azure.start();
  const { feedback, requests } = await ask(azure);
  for (const request of requests) await feedback.react(request, "eyes");
  equal([...azure.reactions], ["99 like", "1/1 like"]);
  for (const request of requests) {
    await feedback.react(request, "rocket");
    await feedback.unreact(request, "eyes");
  }
  equal([...azure.reactions], ["1/1 like", "99 hooray"]);
});

test("azure: a comment is posted, found and edited, and users' text stays text", async () => {
  const azure = new Azure();
  await using _rig = await azure.start();
  const { feedback, requests: [onWorkItem, , onPull] } = await ask(azure);
  const text = "> Held: `<img src=x>`\n\n<!-- 0123abcd -->";
  for (const request of [onWorkItem, onPull]) {
    equal(await feedback.find(request, "0123abcd", 0), undefined);
    const id = await feedback.post(request, "> Queued\n\n<!-- 0123abcd -->");
    await feedback.edit(request, id, text);
    equal(await feedback.find(request, "0123abcd", 0), id);
  }
  equal(azure.comments.map(({ text }) => text), [
    "<blockquote>Held: <code>&#60;img src=x&#62;</code></blockquote><div><small>0123abcd</small></div>",
  ]);
  const { status, comments: [{ content }] } = azure.threads.at(-1);
  equal([status, content], ["closed", text]);

  azure.mayWrite = false;
  await rejects(feedback.post(onPull, text), (error) => error.outlook === "never");
});
