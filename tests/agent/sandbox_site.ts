// A machine for the sandbox's tests: postern's folder with dummy secrets, two jobs' checkouts, and a user to own them.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../../scripts/programs.ts";
import { deno } from "../../scripts/release/project.ts";

export const SECRET = "dummy-secret";
const UNUSED_UID = 54321;
/** Only root can try both. */
export const USERS = Deno.uid() === 0 ? [0, UNUSED_UID] : [Deno.uid()];

/** Copies of the programs, where any user can run them. The worker is bundled, as it is in a release. */
async function install() {
  const folder = Deno.makeTempDirSync({ prefix: "postern-test-" });
  addEventListener("unload", () => rmSync(folder, { recursive: true }));
  Deno.mkdirSync(join(folder, "bin"));
  cpSync(Deno.execPath(), join(folder, "bin", "deno"));
  for (const [name, program] of [["bubblewrap", "bwrap"], ["socat", "socat"]]) {
    const path = await findProgram(name);
    const files = join(path, "..", "..", "libexec", name);
    Deno.copyFileSync(path, join(folder, "bin", program));
    if (existsSync(files)) {
      execFileSync("cp", ["-a", "--parents", `libexec/${name}`, folder], { cwd: join(files, "..", "..") });
    }
  }
  await deno(["bundle", "--quiet", "--output", join(folder, "worker.js"), "tests/agent/sandbox_worker.ts"]);
  execFileSync("chmod", ["-R", "a+rX", folder]);
  return folder;
}
const INSTALL = await install();
export const DENO = join(INSTALL, "bin", "deno");

export function write(path, text, mode = 0o644) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text, { mode });
  return path;
}

export function site(uid, parent = undefined) {
  const top = Deno.realPathSync(Deno.makeTempDirSync({ dir: parent, prefix: "postern-test-" }));
  Deno.chmodSync(top, 0o755);
  const [home, folder] = [join(top, "home"), join(top, "post ern's")];
  const [checkout, otherCheckout] = ["one", "two"].map((job) => join(folder, ".postern", "jobs", job));
  const secrets = [
    join(folder, ".env"),
    join(folder, ".postern", "webhook-queue.jsonl"),
    join(otherCheckout, "work"),
    join(home, ".ssh", "id"),
  ].map((path) => write(path, SECRET));
  write(join(checkout, "README"), "hello");
  Deno.chmodSync(join(folder, ".postern"), 0o700);
  const workers = [];

  /** Starts `script` in a sandbox, with `args` as "$@". */
  function start(
    script,
    { args = [], env = {}, hidden, path = join(INSTALL, "bin"), input = "", ...rules } = {},
  ) {
    if (uid !== Deno.uid()) execFileSync("chown", ["-Rh", `${uid}:${uid}`, top]);
    const job = {
      hidden,
      rules: { writable: [checkout], readable: [], hosts: [], ...rules },
      command: {
        command: ["/bin/sh", "-c", script, "sh", ...args],
        env: { PATH: "/usr/bin:/bin", ...env },
        cwd: checkout,
      },
    };
    const command = [DENO, "run", "-A", "--no-config", join(INSTALL, "worker.js"), JSON.stringify(job)];
    const worker = spawn("/bin/bash", ["--norc", "-c", 'exec "$@" 42<.env', "worker", ...command], {
      cwd: folder,
      env: { HOME: home, PATH: path, GITHUB_PAT: SECRET },
      ...uid !== Deno.uid() && { uid, gid: uid },
    });
    workers.push(worker);
    worker.stdin.end(input);
    const seen = { stdout: "", stderr: "" };
    for (const name of Object.keys(seen)) {
      worker[name].setEncoding("utf8").on("data", (text) => seen[name] += text);
    }
    return { worker, seen, ended: once(worker, "close").then(([code]) => ({ code, ...seen })) };
  }

  return {
    ...{ top, home, folder, checkout, otherCheckout, secrets, start },
    run: (script, options) => start(script, options).ended,
    [Symbol.dispose]() {
      for (const worker of workers) worker.kill("SIGKILL");
      rmSync(top, { recursive: true });
    },
  };
}

/** A server on loopback that answers with its `name`, or as `handler` says. */
export function server(name, { hostname = "127.0.0.1", handler = () => new Response(name), ...tls } = {}) {
  const served = { requests: 0 };
  const listener = Deno.serve({ hostname, port: 0, onListen() {}, ...tls }, (request) => {
    served.requests++;
    return handler(request);
  });
  const { port } = listener.addr;
  return Object.assign(served, {
    port,
    host: `${hostname}:${port}`,
    [Symbol.asyncDispose]: () => listener.shutdown(),
  });
}
