// The whole way, with `postern-work --agent` in its sandbox: a label, a pull request, a failed check, a mend, a
// review, another commit, and green. The story itself is the CI, and sets commit statuses.
import { WORK_FROM_SOURCE } from "../../tests/jobs/support.ts";
import { equal, match, ok } from "../../tests/support/assert.ts";
import { until } from "../../tests/support/wait.ts";
import { pause, type People, Project } from "./project.ts";

/** An emulated git server on a busy machine is slow. */
const LONGEST_STEP = 5 * 60_000;
const SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"];
/** Each commit keeps the prompt that it was made for. */
const AGENT = 'n=$(git rev-list --count HEAD); cat > "prompt-$n.txt"; echo "Answer number $n"';

const run = { kind: "forgejo", flow: "fix", untilGreen: 2 };
const REVIEWS = { action: ["review_submitted"], reviewState: ["changes_requested"], head: ["agent/*"] };
const TRIGGERS = [{ on: { type: "label", any: ["agent"] }, run }, {
  on: { type: "pull_request", ...REVIEWS },
  run,
}];

interface Pull {
  number: number;
  title: string;
  head: { ref: string; sha: string };
}

export async function work(people: People): Promise<void> {
  const { gitea, owner, writer, stranger } = people;
  const project = await Project.create(people, "owner/work");
  const env = { FORGEJO_TOKEN: (await gitea.addUser("coder", SCOPES)).token };
  await project.grant("coder", "admin");
  await using stage = await project.stage({ webhook: true, poll: true }, TRIGGERS);
  await project.addHook(stage);
  const postern = await stage.serve(["run"], { env });
  stage.command = WORK_FROM_SOURCE;
  const worker = stage.spawn(["--agent", "sh", "--", "-c", AGENT], { env });

  const read = <T>(path: string): Promise<T> => owner.call<T>("GET", project.path + path);
  const eventually = <T>(what: string, find: () => Promise<T | undefined>): Promise<T> =>
    until(() => pause().then(find), () => `${what}:\n${postern.output}${worker.output}`, LONGEST_STEP);
  const pullAfter = (sha?: string): Promise<Pull> =>
    eventually("a commit", async () => (await read<Pull[]>("/pulls")).find(({ head }) => head.sha !== sha));
  const promptOf = async ({ head }: Pull, number: number): Promise<string> =>
    atob((await read<{ content: string }>(`/contents/prompt-${number}.txt?ref=${head.sha}`)).content);
  const report = ({ head }: Pull, context: string, state: string, description?: string): Promise<unknown> =>
    owner.call("POST", `${project.path}/statuses/${head.sha}`, { context, state, description });
  const toldGreen = (number: number, { head }: Pull): Promise<unknown> =>
    eventually(
      `green on #${number}`,
      async () =>
        (await read<{ body: string }[]>(`/issues/${number}/comments`))
          .find(({ body }) => body.includes("The checks pass") && body.includes(head.sha)),
    );

  await project.open(stranger);
  await project.label(1, "agent");
  const opened = await pullAfter();
  equal([opened.number, opened.title, opened.head.ref], [2, "Answer number 1", "agent/issue-1"]);
  console.log("ok  a label opens #2 from agent/issue-1");

  await report(opened, "unit", "pending");
  await report(opened, "lint", "success");
  await report(opened, "deploy", "failure", "Has been cancelled");
  await report(opened, "unit", "failure", "Expected Bore da");
  const mended = await pullAfter(opened.head.sha);
  const followUp = await promptOf(mended, 2);
  match(followUp, /Its text[^]*Failing checks[^]*check="unit"[^]*Expected Bore da/);
  ok(!/check="(lint|deploy)"/.test(followUp));
  console.log("ok  a failed status gets a follow-up, which adds a commit to #2");

  await report(mended, "unit", "success");
  await toldGreen(1, mended);
  console.log("ok  #1 is told that the checks pass");

  const reviews = `${project.path}/pulls/2/reviews`;
  const comments = [{ path: "prompt-1.txt", new_position: 1, body: "This line is rude." }];
  await writer.call("POST", reviews, { event: "COMMENT", comments });
  await pause();
  await writer.call("POST", reviews, { event: "REQUEST_CHANGES", body: "Be more polite." });
  const revised = await pullAfter(mended.head.sha);
  match(
    await promptOf(revised, 3),
    /Its text[^]*Answer number 1[^]*Answer number 2[^]*is rude[^]*Be more polite/,
  );
  console.log("ok  a request for changes needs no phrase, is told what came before, and adds a commit");

  await report(revised, "unit", "success");
  await toldGreen(2, revised);
  const jobs = worker.lines.filter(({ event }: { event: string }) => event === "job_running");
  equal([jobs.length, (await read<Pull[]>("/pulls?state=all")).length], [3, 1]);
  ok((await read<{ content: string }[]>("/issues/1/reactions")).some(({ content }) => content === "rocket"));
  console.log("ok  #2 is told that the checks pass, after three jobs in all");
  for (const process of [worker, postern]) equal(await process.stop(), 0, process.output);
}
