// The whole way: a request, postern, postern-work, the example script, a pull request, and the reactions.
import { equal } from "../../tests/support/assert.ts";
import { TRIGGERS } from "../../tests/forges/support/forgejo/scene.ts";
import { ROOT } from "../../tests/support/stage.ts";
import { until } from "../../tests/support/wait.ts";
import { type People, Project } from "./project.ts";

/** An emulated git server on a busy machine is slow. */
const LONGEST_JOB = 5 * 60_000;
/** It writes down what it was asked, and fails when that says so. */
const AGENT = ["sh", "-c", "cat >>REQUEST.md; ! tail -n 1 REQUEST.md | grep -q fail"];

interface Pull {
  number: number;
  head: { ref: string };
  base: { ref: string };
}

export async function work(people: People): Promise<void> {
  const { gitea, owner, writer, stranger } = people;
  const project = await Project.create(people, "owner/work");
  const pusher = await gitea.addUser("pusher", ["write:repository"]);
  await project.grant("pusher", "write");
  await using stage = await project.stage({ webhook: true, poll: true }, TRIGGERS.slice(0, 2));
  await project.addHook(stage);
  const postern = await stage.serve(["run"], { env: { POSTERN_FEEDBACK: "comments" } });

  const read = <T>(path: string): Promise<T> => owner.call<T>("GET", project.path + path);
  const processes = [postern];
  async function reacted(path: string, reaction: string): Promise<void> {
    await until(
      async () => {
        await new Promise((resolve) => setTimeout(resolve, 500));
        const reactions = await read<{ content: string }[] | null>(`${path}/reactions`);
        return reactions?.some(({ content }) => content === reaction);
      },
      () => `${reaction} on ${path}:\n${processes.map(({ output }) => output).join("")}`,
      LONGEST_JOB,
    );
  }

  await project.open(stranger);
  await project.label(1, "agent");
  await reacted("/issues/1", "eyes");
  console.log("ok  a label gets 👀");

  stage.command = [
    Deno.execPath(),
    "run",
    "--quiet",
    "-A",
    `--config=${ROOT}/deno.json`,
    `${ROOT}/src/work.ts`,
  ];
  const env = { FORGE_URL: gitea.url, FORGE_TOKEN: pusher.token };
  processes.push(stage.spawn(["--attempts", "1", "--", `${ROOT}/examples/run-job`, ...AGENT], { env }));
  await reacted("/issues/1", "rocket");
  const first = await read<Pull>("/pulls/2");
  const file = await read<{ content: string }>(`/contents/REQUEST.md?ref=${first.head.ref}`);
  equal([first.base.ref, atob(file.content).includes("Its text")], ["main", true]);
  console.log(`ok  its job opens #2 from ${first.head.ref}, and it gets 🚀`);

  const asked = await project.comment(writer, 2, "@agent go on");
  await reacted(`/issues/comments/${asked.id}`, "rocket");
  equal((await read<Pull>("/pulls/3")).base.ref, first.head.ref);
  console.log("ok  a comment there opens #3 into that branch, and gets 🚀");

  const doomed = await project.comment(writer, 1, "@agent fail");
  await reacted(`/issues/comments/${doomed.id}`, "confused");
  const answers = async (): Promise<number> =>
    (await read<{ user: { id: number } }[]>("/issues/1/comments"))
      .filter(({ user }) => user.id === people.agent.id).length;
  await until(async () => await answers() === 2, "one comment for each request on #1");
  console.log("ok  a job that fails gets 😕, and each request has one comment");
  for (const process of processes.toReversed()) equal(await process.stop(), 0, process.output);
}
