// What a person writes means exactly one forge, item and comment, in every command.
import { findJobs } from "../../src/cli/jobs/find.ts";
import { recording } from "../../src/history/history.ts";
import { saveRepoNames } from "../../src/history/repo-names.ts";
import { jobRow, joining } from "../../src/jobs/rows.ts";
import { passes, readFilter } from "../../src/reports/filter.ts";
import { isAbout, parseSubject } from "../../src/reports/subject.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { Rig } from "../support/rig.ts";
import { test, testEachStore } from "../support/site.ts";
import { ask, beat, line } from "./scenes.ts";

const NAMESAKES = {
  hub: ["github", "acme/web"],
  jo: ["forgejo", "acme/web"],
  deep: ["gitlab", "acme/apps/web"],
  shallow: ["gitlab", "apps/web"],
};

/** A postern that serves three forges, with a job on issue 1 of each of the `NAMESAKES`. */
async function withNamesakes(gitlabUrl) {
  const env = {
    FORGEJO_URL: "https://code.test",
    FORGEJO_TOKEN: "t",
    FORGEJO_WEBHOOK_SECRET: "s".repeat(20),
    GITLAB_URL: gitlabUrl,
    GITLAB_TOKEN: "t",
    GITLAB_WEBHOOK_SECRET: "s".repeat(20),
    GITLAB_WEBHOOK_MODE: "token",
  };
  const rig = await Rig.start({ env });
  const now = rig.clock.now();
  for (const [id, [forge, repo]] of Object.entries(NAMESAKES)) {
    const origin = line(rig, { forge, repo, repoId: id, outcome: "queued", reason: undefined, jobs: [id] });
    const job = { id, state: "waiting", origin, attempts: 0, queuedAt: now };
    await rig.store.commit({ ...recording([origin]), put: [jobRow(job, now)], append: joining(job, now) });
  }
  await beat(rig);
  return rig;
}

for (const gitlab of ["https://lab.test", "https://code.test/lab"]) {
  test(`a URL means only its own item, with GitLab at ${gitlab}`, async () => {
    await using rig = await withNamesakes(gitlab);
    for (
      const [url, ...ids] of [
        ["https://github.com/acme/web/issues/1", "hub"],
        ["https://www.github.com/acme/web/issues/1", "hub"],
        ["https://code.test/acme/web/issues/1", "jo"],
        [`${gitlab}/acme/apps/web/-/issues/1`, "deep"],
        [`${gitlab}/acme/apps/web/issues/1`, "deep"],
        [`${gitlab}/apps/web/-/issues/1`, "shallow"],
        [`${gitlab}/other/apps/web/-/issues/1`],
        ["acme/web#1", "hub", "jo"],
      ]
    ) {
      equal((await ask(rig, url)).jobs, ids, url);
      equal((await findJobs(rig.store, url)).jobs.map(({ id }) => id), ids, url);
    }
    equal((await ask(rig, "https://code.test/acme/web")).jobs, ["jo"]);
    await rejects(findJobs(rig.store, "https://gitlab.com/apps/web/-/issues/1"), /is not there/);
    await rejects(ask(rig, "web#1"), /which do you mean: .*acme\/web#1/);
  });
}

test("a comment's URL means that comment, and its job", async () => {
  await using rig = await Rig.start();
  const { item } = rig.repo.openIssue();
  const comments = ["@agent one", "thanks", "> @agent two", "@agent three"].map((text) => item.comment(text));
  for (const comment of comments) await rig.deliver(comment);
  await beat(rig);
  const urls = comments.map(({ commentId }) =>
    `https://github.com/acme/web/issues/1#issuecomment-${commentId}`
  );
  for (const [i, url] of urls.entries()) {
    const { events, jobs } = await ask(rig, url);
    equal(events.map(({ delivery }) => delivery), [comments[i].guid]);
    equal(jobs, i % 3 ? [] : [`gh-poll-c${comments[i].commentId}`]);
    equal((await findJobs(rig.store, url)).jobs.map(({ id }) => id), jobs);
  }
  match((await ask(rig, `${urls[0]}999`)).summary, /seen nothing of .*#issuecomment-/);
});

Deno.test("each forge's address of a comment finds the event that it is part of", () => {
  const review = { anchor: { review: "PRR_x" }, review: 5, lineComments: [6, 7] };
  for (
    const [forge, url, comment] of [
      ["github", "https://github.com/a/b/pull/1#pullrequestreview-5", review],
      ["github", "https://github.com/a/b/pull/1#discussion_r7", review],
      ["github", "https://github.com/a/b/pull/1/files#r6", { anchor: { lineComment: 6 }, review: 5 }],
      ["forgejo", "https://codeberg.org/a/b/pulls/1#issuecomment-5", { anchor: 5 }],
      ["gitlab", "https://gitlab.com/a/b/-/merge_requests/1#note_5", { anchor: { note: 5 } }],
      ["azure", "https://dev.azure.com/o/a/_git/b/pullrequest/1?discussionId=5", {
        anchor: { thread: 5, comment: 1 },
      }],
    ]
  ) {
    const event = { forge, repo: "a/b", type: "pull_request", number: 1, comment };
    equal([url, `${url}0`].map((text) => isAbout(event, parseSubject(text))), [true, false], url);
  }
});

test("a repository's name alone is enough where only one has it, and otherwise gets a question", async () => {
  await using rig = await Rig.start();
  await rig.deliver(rig.repo.openIssue().item.label("agent"));
  await beat(rig);
  equal((await ask(rig, "WEB#1")).summary, "acme/web#1 started 1 job.");
  await rejects(ask(rig, "api#1"), /whose repository is api\?/);
  await rejects(async () => await ask(rig, "#1"), /in which repository is #1\?/);
});

Deno.test("search words find what the rows say, a person, and exactly one number", () => {
  const rig = { clock: { now: () => 0 } };
  const lines = [
    line(rig, { number: 17, actor: "trish", outcome: "refused", reason: "author-not-allowed" }),
    line(rig, { number: 170, actor: "trisha" }),
    line(rig, { number: 1, repo: "acme/api", actor: "renovate[bot]" }),
  ];
  for (
    const [words, ...numbers] of [
      ["write access", 17],
      ["@Trish", 17],
      ["@renovate", 1],
      ["#17", 17],
      ["api#1", 1],
      ["web#1"],
      ["trish", 17, 170],
    ]
  ) {
    const filter = readFilter((name) => name === "search" ? [words] : undefined, 0);
    equal(lines.filter((one) => passes(one, filter)).map(({ number }) => number), numbers, words);
  }
});

testEachStore(
  "why reads little of a long history once its names are saved, and is right before",
  async (store) => {
    await using rig = await Rig.start({ store });
    const others = Array.from({ length: 3000 }, () => line(rig, { repo: "acme/api", repoId: "2" }));
    await rig.store.commit(recording([line(rig, { repo: "acme/old", repoId: "1" }), ...others]));
    const rename = () => rig.store.commit(recording([line(rig, { repoId: "1" })]));
    await rename();
    equal((await ask(rig, "acme/web#1")).chatter.length, 2);

    await saveRepoNames(rig.store, 0);
    await rig.store.commit(recording([line(rig, { repo: "acme/new", repoId: "1" })]));
    let linesRead = 0;
    const read = rig.store.history.read.bind(rig.store.history);
    rig.store.history.read = (range) => read(range).then((lines) => (linesRead += lines.length, lines));
    equal((await ask(rig, "acme/new#1")).chatter.length, 3);
    match((await ask(rig, "acme/unknown#1")).summary, /seen nothing/);
    ok(linesRead < 100, `${linesRead} lines`);
  },
);
