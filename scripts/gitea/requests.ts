// Every way to ask, which the stories of polling and of both doors go through.
import { rule, TRIGGERS } from "../../tests/forges/support/forgejo/scene.ts";
import { pause, type People, type Project } from "./project.ts";

export const RULES = [
  rule({ type: "issue", action: ["assigned"], assignees: ["agent"] }, "take"),
  rule({ type: "pull_request", action: ["review_requested"], reviewers: ["agent"] }, "look"),
  rule({ type: "pull_request", action: ["ready_for_review"] }, "polish"),
  ...TRIGGERS,
];

export interface Request {
  story: string;
  /** As `flow#number`. */
  job: string;
  act(): Promise<unknown>;
}

/** To be taken in order, in a new repository. None withdraws an earlier one. */
export function requestsOn(project: Project, { gitea, owner, writer, stranger }: People): Request[] {
  const pull = `${project.path}/pulls/4`;
  const line = { path: "1", body: "@agent rename this", new_position: 1 };
  let review = { id: 0 };

  async function editPhraseIn(): Promise<void> {
    const { id } = await project.comment(writer, 1, "Hello");
    await pause();
    await writer.call("PATCH", `${project.path}/issues/comments/${id}`, { body: "@agent go" });
  }
  async function answerInThread(): Promise<void> {
    const visit = await gitea.browse("writer");
    const page = `/${project.name}/pulls/4`;
    const form = { origin: "timeline", side: "proposed", path: "1", line: "1", single_review: "true" };
    await visit(page);
    await visit(`${page}/files/reviews/comments`, {
      ...form,
      content: "@agent explain",
      reply: String(review.id),
    });
  }

  const requests: [string, string, Request["act"]][] = [
    ["a label on a stranger's issue", "fix#1", async () => {
      await project.open(stranger);
      await project.comment(stranger, 1);
      await project.label(1, "bug", "agent");
    }],
    ["a comment", "reply#1", () => project.comment(writer, 1)],
    ["a phrase edited into a comment", "reply#1", editPhraseIn],
    ["an assignment", "take#1", () => project.change(writer, 1, { assignees: ["agent", "writer"] })],
    ["a new issue's body", "reply#2", () => project.open(writer, [], { body: "@agent please" })],
    ["a close", "wrap#3", async () => {
      await project.open(writer);
      await project.change(writer, 3, { state: "closed" });
    }],
    ["a new pull request", "review#4", async () => {
      await project.commit(writer, { new_branch: "topic" });
      await project.openPull(writer, "topic", "WIP: A pull request");
    }],
    ["a push", "review#4", () => project.commit(writer, { branch: "topic" }).then(pause).then(pause)],
    ["a draft made ready", "polish#4", () => writer.call("PATCH", pull, { title: "A pull request" })],
    [
      "a request for a review",
      "look#4",
      () => writer.call("POST", `${pull}/requested_reviewers`, { reviewers: ["agent"] }),
    ],
    ["a review with a line comment", "reply#4", async () => {
      review = await owner.call("POST", `${pull}/reviews`, {
        event: "COMMENT",
        body: "@agent see",
        comments: [line],
      });
    }],
    ["an answer in its thread", "reply#4", answerInThread],
  ];
  return requests.map(([story, job, act]) => ({ story, job, act }));
}
