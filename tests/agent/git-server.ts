// A forge's git side: real repositories behind `git http-backend`, and a small LFS server.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { equal } from "../support/assert.ts";

export const GIT_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const AUTHOR = ["-c", "user.name=Someone", "-c", "user.email=someone@example.com"];
const LFS_TYPE = { "content-type": "application/vnd.git-lfs+json" };

const text = (bytes) => new TextDecoder().decode(bytes);
const bytesOf = (content) => typeof content === "string" ? new TextEncoder().encode(content) : content;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Runs git in `cwd`, fails the test if it fails, and gives what it printed. */
export function gitIn(cwd, args, env = {}) {
  const done = new Deno.Command("git", { args: [...AUTHOR, ...args], cwd, env: { ...GIT_ENV, ...env } })
    .outputSync();
  equal(done.code, 0, `git ${args.join(" ")}: ${text(done.stderr)}`);
  return text(done.stdout).trim();
}

export class GitServer {
  root = Deno.makeTempDirSync({ prefix: "postern-git-" });
  /** Awaited for each branch that a push changed. `before` is forty zeros for a new one. */
  onPush;
  /** Every request so far, as `{ method, path, username, password }`. */
  requests = [];
  #accepts;
  #listener;

  /** `accepts(username, password, repoName, "read" | "write")` gets empty strings for an anonymous request. */
  constructor({ accepts, onPush = undefined }) {
    this.#accepts = accepts;
    this.onPush = onPush;
    Deno.mkdirSync(join(this.root, "hooks"));
  }

  folderOf(name) {
    return join(this.root, `${name}.git`);
  }

  has(name) {
    return existsSync(this.folderOf(name));
  }

  git(name, ...args) {
    return gitIn(this.folderOf(name), args);
  }

  /** Makes the repository with one commit on `branch`, its default branch, and gives the commit. */
  create(name, files = { "README.md": "Hello\n" }, branch = "main") {
    Deno.mkdirSync(this.folderOf(name), { recursive: true });
    this.git(name, "init", "--bare", "--template=", `--initial-branch=${branch}`);
    this.git(name, "config", "core.hooksPath", join(this.root, "hooks"));
    return this.commit(name, branch, files);
  }

  /**
   * Commits on a branch or a full ref such as `refs/pull/7/head`. A new one starts from the default branch.
   * A file is its content, `null` to delete it, `{ lfs: content }` or `{ submodule: commit }`.
   */
  commit(name, branch, files, message = `Change ${Object.keys(files).join(", ")}`) {
    const ref = branch.startsWith("refs/") ? branch : `refs/heads/${branch}`;
    const parent = this.#tip(name, ref) || this.#tip(name, this.git(name, "symbolic-ref", "HEAD"));
    const scratch = Deno.makeTempDirSync({ dir: this.root });
    const env = { GIT_INDEX_FILE: join(scratch, "index"), GIT_WORK_TREE: scratch };
    const git = (...args) => gitIn(this.folderOf(name), args, env);
    git("read-tree", parent || "--empty");
    for (const [path, file] of Object.entries(files)) {
      if (file === null) git("update-index", "--force-remove", path);
      else if (file.submodule) {
        git("update-index", "--add", "--cacheinfo", `160000,${file.submodule},${path}`);
      } else {
        const content = join(scratch, "content");
        Deno.writeFileSync(content, bytesOf(file.lfs ? this.#storeLfs(name, bytesOf(file.lfs)) : file));
        const blob = git("hash-object", "-w", "--no-filters", content);
        git("update-index", "--add", "--cacheinfo", `100644,${blob},${path}`);
      }
    }
    const sha = git("commit-tree", git("write-tree"), "-m", message, ...parent ? ["-p", parent] : []);
    git("update-ref", ref, sha);
    Deno.removeSync(scratch, { recursive: true });
    return sha;
  }

  /** The content of an LFS file at `revision`. Throws if it was never uploaded. */
  lfsFile(name, revision, path) {
    const [, oid] = this.git(name, "show", `${revision}:${path}`).match(/^oid sha256:(\w+)$/m);
    return Deno.readTextFileSync(this.lfsPath(name, oid));
  }

  lfsPath(name, oid) {
    return join(this.folderOf(name), "lfs", oid);
  }

  /** Refuses every push with this reason, until it is called without one. */
  refusePushes(reason = undefined) {
    const hook = join(this.root, "hooks", "pre-receive");
    Deno.writeTextFileSync(`${hook}.reason`, `${reason}\n`);
    const script = reason === undefined ? "" : `cat "$0.reason" >&2; exit 1`;
    Deno.writeTextFileSync(hook, `#!/bin/sh\ncat >/dev/null\n${script}\n`, { mode: 0o755 });
  }

  /** Answers a request under `/owner/repo.git/`, and leaves any other to the caller. */
  handle(request) {
    const [, name, rest] = new URL(request.url).pathname.match(/^\/(.+?)\.git\/(.+)$/) ?? [];
    return name === undefined ? undefined : this.#answer(request, name, rest);
  }

  /** Serves on a port of its own, for tests that have no forge. Gives the address. */
  listen() {
    this.#listener = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      (request) => this.handle(request) ?? new Response(null, { status: 404 }),
    );
    return `http://127.0.0.1:${this.#listener.addr.port}`;
  }

  async [Symbol.asyncDispose]() {
    await this.#listener?.shutdown();
    this[Symbol.dispose]();
  }

  [Symbol.dispose]() {
    if (existsSync(this.root)) Deno.removeSync(this.root, { recursive: true });
  }

  #tip(name, ref) {
    return this.git(name, "for-each-ref", "--format=%(objectname) %(refname)", ref).split("\n")
      .find((line) => line.endsWith(` ${ref}`))?.split(" ")[0];
  }

  #storeLfs(name, bytes) {
    const path = this.lfsPath(name, sha256(bytes));
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeFileSync(path, bytes);
    return `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(bytes)}\nsize ${bytes.length}\n`;
  }

  async #answer(request, name, rest) {
    const body = await request.bytes();
    const authorization = request.headers.get("authorization");
    const [, username = "", password = ""] =
      atob(authorization?.replace(/^Basic /i, "") ?? "").match(/^(.*?):(.*)$/) ?? [];
    this.requests.push({ method: request.method, path: `${name}.git/${rest}`, username, password });

    const batch = rest === "info/lfs/objects/batch" ? JSON.parse(text(body)) : undefined;
    const writes = request.url.endsWith("git-receive-pack") || request.method === "PUT" ||
      batch?.operation === "upload";
    if (!await this.#accepts(username, password, name, writes ? "write" : "read")) {
      return authorization
        ? new Response(`Permission to ${name}.git denied.\n`, { status: 403 })
        : new Response(null, { status: 401, headers: { "www-authenticate": 'Basic realm="git"' } });
    }
    if (!this.has(name)) return new Response("Repository not found.\n", { status: 404 });
    if (batch) return this.#answerBatch(request, name, batch);
    if (rest.startsWith("info/lfs/")) return this.#transferLfs(request, name, rest, body);

    const response = await this.#runBackend(request, body);
    if (rest === "git-receive-pack") {
      const commands = text(body).split("PACK")[0].matchAll(/(\w{40}) (\w{40}) refs\/heads\/([^\0\n ]+)/g);
      for (const [, before, after, branch] of commands) {
        if (this.#tip(name, `refs/heads/${branch}`) !== after) continue;
        await this.onPush?.(name, branch, before, after, username, password);
      }
    }
    return response;
  }

  #answerBatch(request, name, { operation, objects }) {
    const authorization = request.headers.get("authorization");
    const header = authorization ? { Authorization: authorization } : {};
    const answers = objects.map(({ oid, size }) => {
      const isStored = existsSync(this.lfsPath(name, oid));
      const actions = { [operation]: { href: new URL(oid, request.url).href, header } };
      if (operation === "upload") return isStored ? { oid, size } : { oid, size, actions };
      return isStored ? { oid, size, actions } : { oid, size, error: { code: 404, message: "Not found" } };
    });
    return Response.json({ transfer: "basic", objects: answers }, { headers: LFS_TYPE });
  }

  #transferLfs(request, name, rest, body) {
    const [, oid] = rest.match(/^info\/lfs\/objects\/([0-9a-f]{64})$/) ?? [];
    if (!oid) return Response.json({ message: "Not found" }, { status: 404, headers: LFS_TYPE });
    if (request.method === "GET") return new Response(Deno.readFileSync(this.lfsPath(name, oid)));
    if (sha256(body) !== oid) return new Response(null, { status: 422 });
    this.#storeLfs(name, body);
    return new Response(null);
  }

  async #runBackend({ url, method, headers }, body) {
    const { pathname, search } = new URL(url);
    const env = {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: this.root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: headers.get("git-protocol") ?? "",
      REMOTE_USER: "someone",
      REQUEST_METHOD: method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers.get("content-type") ?? "",
      HTTP_CONTENT_ENCODING: headers.get("content-encoding") ?? "",
    };
    const pipes = { stdin: "piped", stdout: "piped", stderr: "null" };
    const git = new Deno.Command("git", { args: ["http-backend"], env, ...pipes }).spawn();
    const [{ stdout }] = await Promise.all([
      git.output(),
      ReadableStream.from([body]).pipeTo(git.stdin).catch(() => {}),
    ]);
    const [head] = text(stdout.subarray(0, 4096)).split("\r\n\r\n");
    const fields = new Headers(head.split("\r\n").map((line) => line.split(": ")));
    const status = parseInt(fields.get("status") ?? "200");
    return new Response(stdout.subarray(head.length + 4), { status, headers: fields });
  }
}
