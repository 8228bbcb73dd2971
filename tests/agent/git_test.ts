// From a checkout to a push, with real git over HTTP.
import { join } from "node:path";
import { Mirrors } from "../../src/agent/git/mod.ts";
import { equal, match } from "../support/assert.ts";
import { COMMITTER, fails, filesWith, LFS_ATTRIBUTES, REPO, scene, SECRET } from "./git-scene.ts";

const commitAll = (message) => `git add -A; git commit -qm "${message}"`;

Deno.test("uncommitted changes and the agent's own commits are pushed as the committer, with clean messages", async () => {
  await using s = scene();
  const job = await s.job();
  await job.agent(`
    echo new >c.txt; git add c.txt; git commit -qm "Ask @bob" --author "Ann <ann@example.com>"
    echo changed >a.txt; rm b.txt; echo '#!/bin/sh' >run; chmod +x run; ln -s /etc/passwd link`);
  const work = await job.publish();
  equal(work, {
    start: s.main,
    commit: s.git("rev-parse", "result"),
    files: ["manifest.json", "commits.pack"],
  });
  equal(s.changes(), ["M a.txt", "D b.txt", "A c.txt", "A link", "A run"]);
  match(s.git("ls-tree", "result", "link", "run"), /^120000 .*\n100755 /);
  const who = `${COMMITTER.name} ${COMMITTER.email}`;
  equal(s.git("log", "--format=%s, %an %ae, %cn %ce", "main..result").split("\n"), [
    `Fix it for (at)ann, ${who}, ${who}`,
    `Ask (at)bob, ${who}, ${who}`,
  ]);
});

const ARRIVES = {
  "a commit and nothing else": [`echo x >a.txt; ${commitAll("Own")}`, ["M a.txt"], ["Own"]],
  "a commit on a branch that it stays on": [`git switch -qc b; echo x >a.txt; ${commitAll("Own")}`, [
    "M a.txt",
  ], ["Own"]],
  "a commit on a branch that it leaves": [
    `git switch -qc b; echo x >a.txt; ${commitAll("Own")}; git switch -q -`,
    ["M a.txt"],
    ["Own"],
  ],
  "a commit on no branch": [`git switch -qd; echo x >a.txt; ${commitAll("Own")}; git switch -q agent/1`, [
    "M a.txt",
  ], ["Own"]],
  "a branch that it leaves, and a later change": [
    `git switch -qc b; echo x >a.txt; ${commitAll("Own")}; git switch -q -; echo x >b.txt`,
    ["M a.txt", "M b.txt"],
    ["Fix it for (at)ann", "Own"],
  ],
  "notes that it excludes": [
    "mkdir .notes; echo x >.notes/n; echo .notes/ >>.git/info/exclude; echo x >a.txt",
    ["M a.txt"],
  ],
  "an amended start": ["echo x >a.txt; git commit -qa --amend -m Own", ["M a.txt"]],
  "a deleted .git": ["rm -rf .git; echo x >a.txt", ["M a.txt"]],
  "an emptied .git": ["rm -rf .git/*; echo x >a.txt", ["M a.txt"]],
  "a new .git": [
    `rm -rf .git; git init -q; echo x >a.txt; git add -A; git -c user.name=a -c user.email=a@b commit -qm Own`,
    ["M a.txt"],
  ],
  "a new .git without a commit": ["rm -rf .git; git init -q; echo x >a.txt", ["M a.txt"]],
  "a locked index": ["echo x >a.txt; touch .git/index.lock", ["M a.txt"]],
  "a change of the same size in the same second": ["echo eno >a.txt", ["M a.txt"]],
  "settings that point git elsewhere": [
    "echo x >a.txt; git config core.worktree /usr; git config commit.gpgSign true",
    ["M a.txt"],
  ],
};
for (const [name, [script, changes, subjects = ["Fix it for (at)ann"]]] of Object.entries(ARRIVES)) {
  Deno.test(`the work arrives after ${name}`, async () => {
    await using s = scene();
    const job = await s.job();
    await job.agent(script);
    equal((await job.publish()).notes, undefined);
    equal(s.changes(), changes);
    equal(s.git("log", "--format=%s", "main..result").split("\n"), subjects);
  });
}

const NO_CHANGE = {
  "does nothing": "true",
  "undoes its commit": `echo x >a.txt; ${commitAll("Own")}; git revert --no-edit HEAD`,
  "only looks at the base": "git switch -qd origin/main",
  "writes only ignored files": "echo '*.log' >>.git/info/exclude; echo x >build.log",
  "only deletes .git": "rm -rf .git",
};
for (const [name, script] of Object.entries(NO_CHANGE)) {
  Deno.test(`there is no work if the agent ${name}`, async () => {
    await using s = scene();
    const job = await s.job({ head: s.pull({ "c.txt": "three\n" }) });
    await job.agent(script);
    equal(await job.collect(), undefined);
  });
}

const onBranch = (name) =>
  `git switch -qc ${name}; echo x >${name}.new; ${commitAll(name)}; git switch -q agent/1`;
const UNUSABLE = {
  "a stash": ["echo x >a.txt; git stash -q", /the stash/],
  "two other branches": [`${onBranch("p")}; ${onBranch("q")}`, /the branch "[pq]" and the branch "[pq]"/],
  "a conflict": ["git merge origin/main || true", /conflict in a.txt/],
  "half a rebase": ["git rebase origin/main || true", /middle of a rebase/],
  "a branch from the base": [
    `git switch -qc b origin/main; echo x >c; ${commitAll("Own")}`,
    /does not build on/,
  ],
  "a repository inside": [
    "git init -q in; git -C in -c user.name=a -c user.email=a@b commit -qm x --allow-empty",
    /"in" is a git repository of its own/,
  ],
  "broken settings": ["echo x >a.txt; echo '[' >.git/config", /bad config/],
  "a tree with .git in it": [
    `git switch -qc b; git reset -q $(git commit-tree -p HEAD -m x $(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:a.txt) | git mktree)) --soft`,
    /rejects.*\.git/,
  ],
};
for (const [name, [script, reason]] of Object.entries(UNUSABLE)) {
  Deno.test(`the job is told why it cannot use ${name}`, async () => {
    await using s = scene();
    const head = s.pull({ "a.txt": "the pull request's\n" });
    s.commit("main", { "a.txt": "the base's\n" });
    const job = await s.job({ head });
    await job.agent(script);
    await fails(job.collect(), "unusable-work", reason);
  });
}

Deno.test("work that is not published beside work that is gets a note", async () => {
  await using s = scene();
  const job = await s.job();
  await job.agent(`${onBranch("draft")}; echo x >a.txt; ${commitAll("Own")}`);
  equal((await job.publish()).notes, [`Some of the agent's work was not published: the branch "draft".`]);
  equal(s.changes(), ["M a.txt"]);
});

for (
  const script of [
    "git merge -q origin/main",
    "git merge -q --no-commit origin/main",
    "git rebase -q origin/main",
  ]
) {
  Deno.test(`after ${script}, the base's commits are unchanged and not part of the diff`, async () => {
    await using s = scene();
    const head = s.pull({ "c.txt": "three\n" });
    const base = s.commit("main", { "b.txt": "newer\n" });
    const job = await s.job({ head });
    await job.agent(script);
    await job.publish();
    equal(s.git("rev-parse", "result^1", "result^2").split("\n"), [head.sha, base]);
    equal(s.changes(), ["A c.txt"]);
  });
}

Deno.test("dropping a pull request's last commit becomes a commit that undoes it", async () => {
  await using s = scene();
  s.pull({ "c.txt": "three\n" });
  const job = await s.job({ head: s.pull({ "d.txt": "four\n" }) });
  await job.agent("git reset -q --hard HEAD~");
  await job.publish();
  equal(s.changes(), ["A c.txt"]);
});

const LEAKS = {
  "a file": [`echo ${SECRET} >a.txt`, /in a file$/],
  "a large file": [`{ head -c 65530 /dev/zero; echo ${SECRET}; } >a.txt`, /in a file$/],
  "an earlier commit": [`echo ${SECRET} >a.txt; ${commitAll("Own")}; echo x >a.txt`, /in a file$/],
  "a path": [`mkdir dummy; cp a.txt ${SECRET}`, /file's name/],
  "a link": [`ln -s ${SECRET} link`, /in a file$/],
  "a message": [`echo x >a.txt; ${commitAll(SECRET)}`, /message/],
  "an LFS file": [`echo ${SECRET} >new.bin`, /LFS file/],
};
for (const [name, [script, place]] of Object.entries(LEAKS)) {
  Deno.test(`a secret in ${name} stops the work, and is not kept`, async () => {
    await using s = scene({ "a.txt": "one\n", ...LFS_ATTRIBUTES });
    const job = await s.job();
    await job.agent(script);
    await fails(job.collect(), "secret", place);
    equal(filesWith(SECRET, job.folder), []);
  });
}

Deno.test("a failure does not repeat a secret that the agent used as a name", async () => {
  await using s = scene();
  const job = await s.job();
  await job.agent(`${onBranch("p")}; ${onBranch("q")}; git branch -m q ${SECRET}`);
  await fails(job.collect(), "unusable-work", /\[secret\]/);
});

Deno.test("LFS files that the agent adds or changes are uploaded before the push, from another machine too", async () => {
  await using s = scene({ ...LFS_ATTRIBUTES, "old.bin": { lfs: "old\n" }, "same.bin": { lfs: "same\n" } });
  const job = await s.job();
  await job.agent(`echo changed >old.bin; ${commitAll("Own")}; echo new >new.bin; touch same.bin`);
  const work = JSON.parse(JSON.stringify(await job.collect()));
  const elsewhere = s.newFolder();
  Deno.mkdirSync(elsewhere);
  for (const name of work.files) Deno.copyFileSync(join(job.folder, name), join(elsewhere, name));
  const seen = [];
  s.server.onPush = (name, branch) =>
    seen.push(...["old.bin", "new.bin"].map((path) => s.server.lfsFile(name, branch, path)));
  const cold = await s.open(new Mirrors(s.newFolder()));
  await cold.push(work, elsewhere, "result");
  equal(seen, ["changed\n", "new\n"]);
  equal(s.changes(), ["A new.bin", "M old.bin"]);
});

Deno.test("an LFS pointer needs its content, unless the forge has had it", async () => {
  await using s = scene({ ...LFS_ATTRIBUTES, "a.bin": { lfs: "first\n" } });
  s.commit("main", { "a.bin": { lfs: "second\n" } });
  const job = await s.job();
  await job.agent("git show HEAD~:a.bin >a.bin");
  await job.publish();
  equal(s.server.lfsFile(REPO, "result", "a.bin"), "first\n");

  await job.agent(
    `echo new >a.bin; ${
      commitAll("Own")
    }; git show HEAD:a.bin >a.bin; mv .git/lfs moved; ln -s ../moved .git/lfs; echo moved >>.git/info/exclude`,
  );
  await fails(job.collect(), "unusable-work", /LFS pointer .* without its content/);
});

Deno.test("work past the limit on its size is refused", async () => {
  await using s = scene(LFS_ATTRIBUTES);
  const job = await s.job();
  await job.agent(
    "echo new >a.bin; git add a.bin; git show :a.bin >a.bin; dd of=$(echo .git/lfs/objects/*/*/*) bs=1048576 seek=2049 count=0",
  );
  await fails(job.collect(), "unusable-work", /LFS files take more than 2048 MiB/);
});

Deno.test("a push may be repeated, also after others have built on it, and never forces", async () => {
  await using s = scene();
  const job = await s.job();
  await job.agent("echo x >a.txt");
  const work = await job.publish();
  equal(await job.mirror.push(work, job.folder, "result"), work.commit);
  const later = s.commit("result", { "b.txt": "later\n" });
  equal(await job.mirror.push(work, job.folder, "result"), work.commit);
  const moved = s.commit("moved", { "b.txt": "other\n" });
  await fails(job.mirror.push(work, job.folder, "moved"), "branch-moved", /moved has moved on/);
  equal(await job.mirror.remoteBranches(), new Map([["main", s.main], ["moved", moved], ["result", later]]));
});

Deno.test("a refused push gives the forge's reason, and works later from a cold mirror", async () => {
  await using s = scene();
  const job = await s.job({ head: s.pull({ "c.txt": "three\n" }) });
  await job.agent("echo x >a.txt");
  const work = await job.collect();
  s.server.refusePushes("refusing to update a workflow without the `workflow` scope");
  await fails(job.mirror.push(work, job.folder, "result"), "refused", /without the `workflow` scope/);
  s.server.refusePushes();
  await (await s.open(new Mirrors(s.newFolder()))).push(work, job.folder, "result");
  equal(s.changes(), ["M a.txt", "A c.txt"]);
});

Deno.test("a credential that may not write is refused, for commits and for LFS files", async () => {
  await using s = scene(LFS_ATTRIBUTES);
  const { credential } = s.remote;
  s.remote.credential = () => credential("read");
  for (const [file, reason] of [["a.txt", /Permission to acme\/web.git denied/], ["a.bin", /LFS/]]) {
    const job = await s.job();
    await job.agent(`echo x >${file}`);
    await fails(job.publish(), "refused", reason);
  }
});
