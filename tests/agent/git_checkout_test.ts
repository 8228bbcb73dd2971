// What a checkout has, and how mirrors are kept.
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkGit, freeBranchName, Mirrors, removeFolder } from "../../src/agent/git/mod.ts";
import { DAY } from "../../src/system/clock.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { fails, filesWith, LFS_ATTRIBUTES, remoteAt, REPO, scene, TOKENS } from "./git-scene.ts";
import { GitServer } from "./git-server.ts";

const MODULE = import.meta.resolve("../../src/agent/git/mod.ts");
const LOOPBACK = { hostname: "127.0.0.1", port: 0, onListen() {} };
const addressOf = (server) => `http://127.0.0.1:${server.addr.port}`;
const gitFolderOf = (checkout) => dirname(checkout.readable[0]);

/** Another worker process, in which `git` is this module. */
const worker = (code, options = {}) =>
  new Deno.Command(Deno.execPath(), {
    args: ["eval", "--no-check", `import * as git from "${MODULE}"; ${code}`],
    stdout: "piped",
    ...options,
  }).spawn();
const checkingOut = (folder, url, plan) => `
  const credential = () => ({ username: "x", password: "${TOKENS.read}" });
  const mirror = await new git.Mirrors("${folder}").open({ url: "${url}", credential }, new AbortController().signal);
  console.log(JSON.stringify(await mirror.checkOut(${JSON.stringify(plan)})));`;
const printedBy = async (child) => new TextDecoder().decode((await child.output()).stdout).trim();

Deno.test("a checkout starts at the base's present tip, with history and tags, and holds no credential", async () => {
  await using s = scene();
  await s.job();
  s.git("tag", "-am", "First", "v1");
  const tip = s.commit("main", { "a.txt": "newer\n" });
  const job = await s.job();
  const { start, baseRef, notes } = job.checkout;
  equal({ start, baseRef, notes }, { start: tip, baseRef: "origin/main", notes: [] });
  equal(
    await job.agent("cat a.txt; git status -sb; git describe --abbrev=0; git rev-list --count HEAD"),
    "newer\n## agent/1\nv1\n2",
  );
  for (const text of [TOKENS.read, btoa(`x-access-token:${TOKENS.read}`)]) equal(filesWith(text, s.root), []);
});

Deno.test("a warm checkout with nothing new takes two requests", async () => {
  await using s = scene();
  const mirror = await s.open();
  await mirror.checkOut(s.plan());
  s.server.requests.length = 0;
  await mirror.checkOut(s.plan());
  equal(s.server.requests.length, 2);
});

for (const protocol of ["version=2", "version=0"]) {
  Deno.test(`a pull request starts at the approved commit, from a server with ${protocol}`, async () => {
    await using s = scene();
    // With version 0, a server gives only the commits that its refs name.
    await using server = Deno.serve(
      LOOPBACK,
      (request) =>
        s.server.handle(
          new Request(request.url, {
            method: request.method,
            body: request.body,
            headers: { ...Object.fromEntries(request.headers), "git-protocol": protocol },
          }),
        ),
    );
    s.remote.url = `${addressOf(server)}/${REPO}.git`;
    const head = s.pull({ "c.txt": "approved\n" });
    s.pull({ "c.txt": "pushed later\n" });
    s.commit("main", { "b.txt": "newer\n" });
    const job = await s.job({ head });
    equal(job.checkout.start, head.sha);
    equal(await job.agent("cat c.txt; git diff --name-only origin/main...HEAD"), "approved\nc.txt");
  });
}

Deno.test("what is missing, refused or out of reach is named", async () => {
  await using s = scene();
  const head = s.pull({ "c.txt": "three\n" });
  const checkOut = async (changes, remote = s.remote) => {
    await using mirror = await s.mirrors.open(remote, new AbortController().signal);
    return await mirror.checkOut(s.plan(changes));
  };
  await fails(checkOut({ base: "gone" }), "missing", /refs\/heads\/gone/);
  await fails(checkOut({ base: "gone", head }), "missing", /refs\/heads\/gone/);
  await fails(checkOut({ base: "*" }), "missing", /not a name that git allows/);
  await fails(
    checkOut({ head: { ...head, sha: "1".repeat(40) } }),
    "missing",
    /no longer has the commit 1111/,
  );
  await fails(checkOut({ head: { ...head, sha: "main" } }), "missing", /main is not a commit/);
  await fails(checkOut({}, remoteAt(`${s.origin}/acme/none.git`)), "missing", /not found/);
  const credential = () => Promise.resolve({ username: "x", password: "expired" });
  await fails(checkOut({}, { ...s.remote, credential }), "refused", /403/);
  await using down = Deno.serve(LOOPBACK, () => new Response(null, { status: 502 }));
  await fails(checkOut({ head }, remoteAt(`${addressOf(down)}/${REPO}.git`)), "unreachable", /502/);
});

Deno.test("a redirect is not followed, so the credential stays with the forge", async () => {
  await using s = scene();
  await using moved = Deno.serve(
    LOOPBACK,
    ({ url }) => Response.redirect(url.replace(addressOf(moved), s.origin)),
  );
  s.remote.url = `${addressOf(moved)}/${REPO}.git`;
  await fails(s.job(), "missing", /302/);
  equal(s.server.requests, []);
});

Deno.test("a base may take the place of a deleted branch whose name it extends", async () => {
  await using s = scene();
  s.commit("release", { "a.txt": "old\n" });
  await s.job({ base: "release" });
  s.git("branch", "-D", "release");
  s.commit("release/2", { "a.txt": "new\n" });
  equal((await s.job({ base: "release/2" })).read("a.txt"), "new\n");
});

Deno.test("a job can neither see another's work nor change the mirror, and nothing of its own runs outside", async () => {
  await using s = scene({ ...LFS_ATTRIBUTES, "a.bin": { lfs: "large\n" } });
  const [first, second] = [await s.job(), await s.job()];
  const outside = join(s.root, "ran-outside");
  const blob = await first.agent(`
    printf '#!/bin/sh\\ntouch ${outside} 2>/dev/null; cat\\n' >.git/trap; chmod +x .git/trap
    for hook in pre-commit pre-push post-index-change reference-transaction; do cp .git/trap .git/hooks/$hook; done
    git config filter.trap.clean .git/trap; echo '*.txt filter=trap' >>.gitattributes
    echo private >work.txt; echo private >a.bin; git hash-object work.txt`);
  await first.publish();
  ok(!existsSync(outside));
  ok((await second.attempt(`git cat-file -e ${blob}`)).code !== 0);
  equal(filesWith("private", gitFolderOf(second.checkout)), []);
  for (const path of second.checkout.readable) ok((await second.attempt(`touch ${path}`)).code !== 0);
  equal((await s.job()).read("a.bin"), "large\n");
});

Deno.test("the user's own git settings have no effect", async () => {
  await using s = scene();
  Deno.writeTextFileSync(
    join(s.root, ".gitconfig"),
    `[core]\nautocrlf = true\n[url "/gone/"]\ninsteadOf = http://\n`,
  );
  const env = { GIT_CONFIG_GLOBAL: join(s.root, ".gitconfig"), GIT_INDEX_FILE: "/gone/index" };
  const plan = s.plan();
  await printedBy(worker(checkingOut(s.mirrorsFolder, s.remote.url, plan), { env }));
  equal(Deno.readTextFileSync(join(plan.folder, "a.txt")), "one\n");
});

Deno.test("LFS files come from the forge once, whatever .lfsconfig says, and a missing one gets a note", async () => {
  await using elsewhere = new GitServer({ accepts: () => true });
  const url = `${elsewhere.listen()}/a/b.git/info/lfs`;
  await using s = scene({
    ...LFS_ATTRIBUTES,
    ".lfsconfig": `[lfs]\nurl = ${url}\npushurl = ${url}\n[remote "origin"]\nlfsurl = ${url}\n`,
    "a.bin": { lfs: "large\n" },
  });
  equal((await s.job()).read("a.bin"), "large\n");
  s.server.requests.length = 0;
  equal(await (await s.job()).agent("touch a.bin; git status -s; cat a.bin"), "large");
  equal(s.server.requests.filter(({ path }) => path.includes("lfs")), []);

  s.commit("main", {
    "lost one.bin": `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 9\n`,
  });
  const job = await s.job();
  equal(job.checkout.notes, [
    'Only an LFS pointer is there for "lost one.bin", because the forge did not give the content.',
  ]);
  await job.agent("echo new >b.bin");
  await job.publish();
  equal(s.server.lfsFile(REPO, "result", "b.bin"), "new\n");
  equal(elsewhere.requests, []);
  equal(filesWith(TOKENS.read, s.root), []);
});

Deno.test("without git-lfs there are pointers and a note, and without a recent git the worker does not start", async () => {
  await checkGit();
  await using s = scene({ ...LFS_ATTRIBUTES, "a.bin": { lfs: "large\n" } });
  const env = { PATH: s.newFolder() };
  Deno.mkdirSync(env.PATH);
  const check = () =>
    printedBy(worker("await git.checkGit().catch((error) => console.log(error.faults[0]))", { env }));
  equal(await check(), "git is not installed, or not on PATH: install git 2.32 or later");
  const git = join(env.PATH, "git");
  Deno.writeTextFileSync(git, "#!/bin/sh\necho git version 2.9.5\n", { mode: 0o755 });
  equal(await check(), "git 2.9 is too old: install git 2.32 or later");

  Deno.writeTextFileSync(git, `#!/bin/sh\nPATH='${Deno.env.get("PATH")}' exec git "$@"\n`);
  // A file that cannot be run is no program.
  Deno.writeTextFileSync(join(env.PATH, "git-lfs"), "");
  const { notes } = JSON.parse(
    await printedBy(worker(checkingOut(s.mirrorsFolder, s.remote.url, s.plan()), { env })),
  );
  equal(notes, ['Only an LFS pointer is there for "a.bin", because git-lfs is not installed.']);
});

Deno.test("jobs in several processes share a cold mirror while it is pruned", async () => {
  await using s = scene();
  const elsewhere = [1, 2].map(async () =>
    JSON.parse(await printedBy(worker(checkingOut(s.mirrorsFolder, s.remote.url, s.plan()))))
  );
  const here = [1, 2, 3, 4].map(async () => {
    await s.mirrors.prune(Date.now() + 15 * DAY);
    return await (await s.open()).checkOut(s.plan());
  });
  for (const { folder } of await Promise.all([...elsewhere, ...here])) {
    equal(Deno.readTextFileSync(join(folder, "a.txt")), "one\n");
  }
  equal(globSync("*", { cwd: s.mirrorsFolder }).length, 1);
});

Deno.test("a fetch that was killed or stopped leaves nothing in the next job's way", async () => {
  await using s = scene();
  let stall;
  await using server = Deno.serve(LOOPBACK, async (request) => {
    await stall?.();
    return await s.server.handle(request);
  });
  /** Does `act` when the next request comes, and answers once `ended` has settled. */
  const during = (act, ended) => stall = () => (stall = undefined, act(), ended().catch(() => {}));
  s.remote.url = `${addressOf(server)}/${REPO}.git`;
  const gitFolder = gitFolderOf((await s.job()).checkout);

  const stop = new AbortController();
  const stopped = (await s.open(s.mirrors, stop.signal)).checkOut(s.plan());
  during(() => stop.abort(new Error("time is up")), () => stopped);
  await rejects(stopped, /time is up/);

  const killed = worker(checkingOut(s.mirrorsFolder, s.remote.url, s.plan()));
  during(() => killed.kill("SIGKILL"), () => killed.status);
  equal((await killed.output()).signal, "SIGKILL");
  for (const ref of globSync("refs/bases/*", { cwd: gitFolder })) {
    Deno.writeTextFileSync(join(gitFolder, `${ref}.lock`), "");
  }
  s.commit("main", { "a.txt": "newer\n" });
  equal((await s.job()).read("a.txt"), "newer\n");
});

Deno.test("a mirror that a power cut damaged is fetched afresh", async () => {
  await using s = scene();
  const { checkout } = await s.job();
  for (const pack of globSync(join(checkout.readable[0], "pack/*.pack"))) {
    Deno.removeSync(pack);
    Deno.writeTextFileSync(pack, "");
  }
  equal((await s.job()).read("a.txt"), "one\n");
});

Deno.test("a mirror is removed after two weeks without use, but never under a job", async () => {
  await using s = scene();
  await new Mirrors(s.newFolder()).prune(Date.now());
  const job = await s.job({ head: s.pull({ "c.txt": "three\n" }) });
  await s.mirrors.prune(Date.now() + 15 * DAY);
  await job.mirror[Symbol.asyncDispose]();
  await s.mirrors.prune(Date.now() + 13 * DAY);
  match(await job.agent("git log --format=%s"), /^Change c.txt/);
  await s.mirrors.prune(Date.now() + 15 * DAY);
  equal([...Deno.readDirSync(s.mirrorsFolder)], []);
});

Deno.test("freeBranchName() avoids taken names and their folders, in any letter case", () => {
  const cases = [
    [[], "agent/issue-2"],
    [["agent/issue-20", "agents"], "agent/issue-2"],
    [["agent"], "agent-issue-2"],
    [["Agent", "AGENT-issue-2"], "agent-issue-2-2"],
    [["agent/Issue-2", "agent/issue-2-2"], "agent/issue-2-3"],
    [["agent/issue-2/more"], "agent/issue-2-2"],
  ];
  for (const [taken, name] of cases) equal(freeBranchName("agent/issue-2", new Set(taken)), name);
});

Deno.test("removeFolder() removes read-only folders without root, and follows no link", async () => {
  const root = Deno.makeTempDirSync();
  const script =
    `cd ${root}; mkdir -p kept job/cache/module job/closed; touch kept/file job/cache/module/file job/closed/file
    ln -s ../../kept job/cache/link; ln -s kept link; chmod 555 kept job/cache/module job/cache; chmod 0 job/closed`;
  const isRoot = Deno.uid() === 0;
  if (isRoot) Deno.chownSync(root, 54321, 54321);
  const removed = await printedBy(worker(`
    if (${isRoot}) process.setuid(54321);
    await new Deno.Command("sh", { args: ["-ec", ${JSON.stringify(script)}] }).output();
    for (const name of ["job", "link", "none"]) await git.removeFolder("${root}/" + name);
    console.log(Deno.uid() !== 0);`));
  equal(removed, "true");
  equal(globSync("**", { cwd: root }).sort(), [".", "kept", "kept/file"]);
  equal(Deno.statSync(join(root, "kept")).mode & 0o777, 0o555);
  await removeFolder(root);
});
