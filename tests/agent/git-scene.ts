// A forge with one repository, a machine with its mirrors, and jobs that an agent works on.
import { globSync } from "node:fs";
import { join } from "node:path";
import { GitFailure, Mirrors, removeFolder } from "../../src/agent/git/mod.ts";
import { findSandbox } from "../../src/agent/sandbox/mod.ts";
import { equal, match, ok, rejects } from "../support/assert.ts";
import { GIT_ENV, GitServer } from "./git-server.ts";

export const REPO = "acme/web";
export const COMMITTER = { name: 'The "Busy" Agent', email: "agent@example.com" };
export const TOKENS = { read: "dummy-read-token", write: "dummy-write-token" };
export const SECRET = "dummy/model-key";
export const LFS_ATTRIBUTES = { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" };

export const gitmodules = (addresses) =>
  Object.entries(addresses).map(([path, url]) => `[submodule "${path}"]\npath = ${path}\nurl = ${url}\n`)
    .join("");

export const remoteAt = (url) => ({
  url,
  credential: (access) => Promise.resolve({ username: "x-access-token", password: TOKENS[access] }),
});

export const fails = (promise, kind, pattern) =>
  rejects(promise, (error) => {
    ok(error instanceof GitFailure, error.stack);
    equal(error.kind, kind, error.message);
    match(error.message, pattern);
    for (const secret of [SECRET, ...Object.values(TOKENS)]) {
      ok(!error.message.includes(secret), error.message);
    }
    return true;
  });

/** The files under `folder`, hidden ones too, that hold `text`. */
export const filesWith = (text, folder) =>
  globSync(["**/*", "**/.git/**/*"], { cwd: folder }).map((path) => join(folder, path))
    .filter((path) => Deno.lstatSync(path).isFile && Deno.readTextFileSync(path).includes(text));

const openSandbox = await findSandbox();

async function runIn(sandbox, command, { cwd, env }) {
  const own = { PATH: Deno.env.get("PATH"), HOME: "/nonexistent", ...GIT_ENV };
  const { command: [program, ...args], ...rest } = await sandbox.wrap({
    command,
    cwd,
    env: { ...own, ...env },
  });
  const output = await new Deno.Command(program, { args, ...rest, clearEnv: true }).output();
  const text = (bytes) => new TextDecoder().decode(bytes);
  return { code: output.code, stdout: text(output.stdout), stderr: text(output.stderr) };
}

/** Repositories under `public/` can be read by anyone. */
export function scene(files = { "a.txt": "one\n", "b.txt": "two\n" }) {
  const cleanUp = new AsyncDisposableStack();
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "postern-checkouts-" }));
  cleanUp.defer(() => removeFolder(root));
  const server = cleanUp.use(
    new GitServer({
      accepts: (_username, password, name, access) =>
        password === TOKENS.write ||
        access === "read" && (password === TOKENS.read || name.startsWith("public/")),
    }),
  );
  const origin = server.listen();
  const main = server.create(REPO, files);
  const remote = remoteAt(`${origin}/${REPO}.git`);
  const mirrorsFolder = join(root, "mirrors");
  const mirrors = new Mirrors(mirrorsFolder);
  const newFolder = () => join(root, crypto.randomUUID());
  const open = async (from = mirrors, stop = new AbortController().signal) =>
    cleanUp.use(await from.open(remote, stop));
  const plan = (changes = {}) => ({
    folder: newFolder(),
    base: "main",
    branch: "agent/1",
    committer: COMMITTER,
    ...changes,
  });

  async function job(changes = {}) {
    const mirror = await open();
    const checkout = await mirror.checkOut(plan(changes));
    const rules = { writable: [checkout.folder], readable: checkout.readable, hosts: [], blocked() {} };
    const sandbox = cleanUp.use(await openSandbox(rules));
    const inSandbox = (command, options) => runIn(sandbox, command, options);
    const folder = newFolder();
    const collect = () =>
      mirror.collect(checkout, {
        folder,
        inSandbox,
        message: "Fix it for @ann",
        cleanMessage: (text) => text.replaceAll("@", "(at)"),
        secrets: [SECRET, ""],
      });
    const attempt = (script) => inSandbox(["sh", "-ec", script], { cwd: checkout.folder });
    return {
      mirror,
      checkout,
      folder,
      collect,
      attempt,
      /** Runs a script as the agent, and gives what it printed. */
      async agent(script) {
        const { code, stdout, stderr } = await attempt(script);
        equal(code, 0, stderr);
        return stdout.trim();
      },
      read: (path) => Deno.readTextFileSync(join(checkout.folder, path)),
      async publish(branch = "result") {
        const work = await collect();
        equal(await mirror.push(work, folder, branch), server.git(REPO, "rev-parse", branch));
        server.git(REPO, "merge-base", "--is-ancestor", checkout.start, branch);
        return work;
      },
    };
  }

  const git = (...args) => server.git(REPO, ...args);
  return {
    root,
    server,
    origin,
    main,
    remote,
    mirrors,
    mirrorsFolder,
    newFolder,
    open,
    plan,
    job,
    git,
    commit: (branch, files) => server.commit(REPO, branch, files),
    /** What the branch `result` changes, such as `["M a.txt"]`. */
    changes: (from = "main") =>
      git("diff", "--name-status", `${from}...result`).replaceAll("\t", " ").split("\n"),
    /** Opens pull request 7 with these files, and gives its head. */
    pull: (files) => ({ sha: server.commit(REPO, "refs/pull/7/head", files), fetchRef: "refs/pull/7/head" }),
    [Symbol.asyncDispose]: () => cleanUp.disposeAsync(),
  };
}
