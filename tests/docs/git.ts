// A real git repository behind HTTP on loopback, for whatever clones from a forge and pushes to it.
import { equal } from "../support/assert.ts";

const text = (bytes) => new TextDecoder().decode(bytes);
export const GIT_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Serves the repositories under `root` to whoever has `token`. */
function serveGit(root, token) {
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { headers, method } = request;
    if (headers.get("authorization") !== `Basic ${btoa(`x-access-token:${token}`)}`) {
      return new Response(null, { status: 403 });
    }
    const url = new URL(request.url);
    const env = {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: headers.get("git-protocol") ?? "",
      REMOTE_USER: "agent",
      REQUEST_METHOD: method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: headers.get("content-type") ?? "",
    };
    const git = new Deno.Command("git", { args: ["http-backend"], env, stdin: "piped", stdout: "piped" })
      .spawn();
    await (request.body?.pipeTo(git.stdin) ?? git.stdin.close());
    const { stdout } = await git.output();
    const [head] = text(stdout).split("\r\n\r\n");
    return new Response(stdout.subarray(head.length + 4), {
      headers: head.split("\r\n").map((line) => line.split(": ")),
    });
  });
}

/** Makes acme/web under `root`, with one commit on main, and serves it at `url` to whoever has `token`. */
export function hostRepository(root, token) {
  const origin = `${root}/acme/web.git`;
  Deno.mkdirSync(origin, { recursive: true });
  const git = (...args) => {
    const author = ["-c", "user.name=a", "-c", "user.email=a@localhost"];
    const done = new Deno.Command("git", { args: [...author, ...args], cwd: origin, env: GIT_ENV })
      .outputSync();
    equal(done.code, 0, text(done.stderr));
    return text(done.stdout).trim();
  };
  const commit = (ref, parent) => {
    const sha = git("commit-tree", git("write-tree"), "-m", ref, ...parent ? ["-p", parent] : []);
    git("update-ref", ref, sha);
    return sha;
  };
  git("init", "--bare", "--initial-branch=main");
  const main = commit("refs/heads/main");
  const server = serveGit(root, token);
  server.unref();
  return { git, commit, main, url: `http://127.0.0.1:${server.addr.port}` };
}
