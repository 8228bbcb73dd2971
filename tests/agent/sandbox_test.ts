// The real sandbox on Linux, as root and as a user without root.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { killAllAfterwards } from "../../src/agent/sandbox/macos.ts";
import { noSandbox } from "../../src/agent/sandbox/mod.ts";
import { doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { until } from "../support/wait.ts";
import { DENO, SECRET, server, site, USERS, write } from "./sandbox_site.ts";

const lines = (text) => text.split("\n").filter(Boolean);
/** Prints each of its arguments that can be read. */
const READ_EACH = `for path; do [ -n "$(cat "$path" 2>/dev/null)" ] && echo "$path"; done; true`;

/** A number of seconds that no other process sleeps for, and a way to count those that do. */
function sleepers() {
  const seconds = `120.${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  const isSleeper = (pid) => {
    try {
      return Deno.readTextFileSync(`/proc/${pid}/cmdline`) === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { seconds, count: () => readdirSync("/proc").filter(isSleeper).length };
}

for (const uid of USERS) {
  const test = (name, body) =>
    Deno.test(`${uid ? "without root" : "as root"}, ${name}`, async () => {
      using here = site(uid);
      await body(here);
    });

  test("input, output, arguments and the exit code pass through", async ({ run }) => {
    const args = ["it's $HOME `id`", "", "two\nlines"];
    const input = "日本語".repeat(50_000);
    const result = await run(`cat /dev/stdin; printf '[%s]' "$@" > /dev/stderr; exit 7`, { args, input });
    equal(result, { code: 7, stdout: input, stderr: args.map((arg) => `[${arg}]`).join("") });
  });

  test("an agent writes its own folders and a private /tmp, and nothing else", async (here) => {
    const tool = write(join(here.top, "install", "tool"), "tool");
    const temporary = `/tmp/${crypto.randomUUID()}`;
    const allowed = ["new", "README", temporary, "/dev/shm/x"];
    const refused = [tool, `${tool}2`, "/usr/postern-test", "/etc/postern-test", "/postern-test"];
    const { stdout } = await here.run(`for path; do (echo x >> "$path") 2>/dev/null && echo "$path"; done`, {
      args: [...allowed, ...refused],
      readable: [join(here.top, "install")],
    });
    equal(lines(stdout), allowed);
    equal(readdirSync(here.checkout).sort(), ["README", "new"]);
    ok(!existsSync(temporary));
  });

  test("an agent can neither read nor change postern's files, another job's or the user's", async (here) => {
    const script = `${READ_EACH}; for path; do (echo forged >> "$path") 2>/dev/null; done; true`;
    const args = [...here.secrets, "link"];
    Deno.symlinkSync(here.secrets[0], join(here.checkout, "link"));
    // The second time, they lie in a folder that it may read.
    for (const readable of [[], [here.top], [here.folder, here.home]]) {
      const result = await here.run(script, { args: [...args, "README"], readable });
      equal(result, { code: 0, stdout: "README\n", stderr: "" });
    }
    for (const path of here.secrets) equal(Deno.readTextFileSync(path), SECRET);
  });

  test("postern's files stay hidden where a link or a setting puts them elsewhere", async (here) => {
    const [settings, key, tool] = ["env", "key.pem", "tool"].map((name) =>
      write(join(here.top, "shared", name), "x")
    );
    Deno.removeSync(join(here.folder, ".env"));
    Deno.symlinkSync(settings, join(here.folder, ".env"));
    const options = { args: [settings, key, tool], readable: [join(here.top, "shared")], hidden: [key] };
    equal(lines((await here.run(READ_EACH, options)).stdout), [tool]);
  });

  test("what is readable may be private, linked, missing or inside postern's folder", async (here) => {
    const login = write(join(here.home, ".agent", "login"), "x", 0o600);
    const script = write(join(here.folder, "agent.sh"), "x");
    const link = join(here.top, "current");
    write(join(here.top, "v1", "tool"), "x");
    Deno.symlinkSync("v1", link);
    const args = [login, script, join(link, "tool")];
    const { stdout } = await here.run(READ_EACH, {
      args,
      readable: [login, script, link, join(here.top, "none")],
    });
    equal(lines(stdout), args);
    equal(Deno.statSync(login).uid, uid);
  });

  test("the folders of services and their settings are not there", async ({ run }) => {
    const absent = [
      "/etc/shadow",
      "/etc/postern",
      "/etc/apt",
      "/var",
      "/opt",
      "/srv",
      "/sys",
      "/run/secrets",
      "/config",
    ];
    const script = `for path; do [ -e "$path" ] && echo "$path"; done; ls -A /run /usr/local/etc 2>/dev/null`;
    const { stdout } = await run(script, { args: absent });
    equal(lines(stdout).filter((line) => !line.endsWith(":")), ["postern"]);
  });

  test("an agent has the given variables and the proxy's, and sees no other process", async ({ run }) => {
    const env = { KEY: "it's a\n$key" };
    const { stdout } = await run("env -0", { env });
    const { PWD: _, SHLVL: __, _: ___, ...seen } = Object.fromEntries(
      stdout.split("\0").filter(Boolean).map((pair) => pair.split(/=(.*)/s, 2)),
    );
    equal(Object.keys(seen).filter((name) => !/proxy$/i.test(name)).sort(), ["KEY", "PATH"]);
    equal(seen.KEY, env.KEY);

    const others = await run("cat /proc/[0-9]*/environ 2>/dev/null; echo; cat /proc/[0-9]*/comm >&2");
    doesNotMatch(others.stdout, new RegExp(SECRET));
    match(others.stderr, /^sh$/m);
    doesNotMatch(others.stderr, /deno/);
  });

  test("a file that the worker was started with open is closed", async ({ run }) => {
    // The fourth is the folder that ls is reading.
    equal(lines((await run("ls /proc/self/fd")).stdout), ["0", "1", "2", "3"]);
  });

  test("the agent's variables are in no command line, and have no effect outside", async (here) => {
    for (const name of ["setsid", "env", "chown", "grep", "setpriv"]) {
      write(join(here.checkout, name), "#!/bin/sh\necho planted\n", 0o755);
    }
    const env = { PATH: `${here.checkout}:/usr/bin:/bin`, LD_PRELOAD: "/none.so", KEY: "model-key" };
    const { stdout, stderr } = await here.run("exec cat /proc/1/cmdline", { env });
    match(stdout, /--unshare-net/);
    doesNotMatch(stdout, /planted|model-key/);
    // The loader complains once for each program that gets the variable: sh and cat.
    equal(lines(stderr).length, 2);
  });

  test("an agent is not root, has no capability, and cannot undo a mount", async (here) => {
    const script = `id -u; grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status | cut -f2
      umount "$1" 2>/dev/null && echo undone; unshare -Urm umount -l "$1" 2>/dev/null && echo undone`;
    const { stdout } = await here.run(script, { args: [here.folder], readable: [here.top] });
    equal(lines(stdout), [`${uid || 65534}`, "0000000000000000", "0000000000000000", "1"]);
  });

  test("git works in the checkout, and finds nothing added to it", async ({ run }) => {
    const result = await run("git init -q -b main && git add -A && git status --short");
    equal(result, { code: 0, stdout: "A  README\n", stderr: "" });
  });

  test("a Unix socket outside is out of reach", async (here) => {
    const path = join(here.top, "service.sock");
    await using _ = Deno.serve({ path, onListen() {} }, () => new Response("reached"));
    const { code, stdout } = await here.run(`curl -s --unix-socket "$1" http://localhost/`, { args: [path] });
    equal([code, stdout], [7, ""]);
  });

  test("a host on loopback is reached on its named port only", async ({ run }) => {
    await using model = server("model");
    await using store = server("store");
    const script =
      `for host; do curl -sf $host; curl -sf --noproxy '' $host; curl -sfp --noproxy '' $host; done`;
    const others = [store.host, `localhost:${store.port}`];
    const { stdout, stderr } = await run(script, { args: [model.host, ...others], hosts: [model.host] });
    equal(stdout, "model".repeat(3));
    equal(lines(stderr), others.flatMap((host) => [`blocked ${host}`, `blocked ${host}`]));
    equal(store.requests, 0);
  });

  test("an agent reaches the servers that it starts itself", async ({ run }) => {
    const code = `const { port } = Deno.serve({ port: 0, onListen() {} }, () => new Response("own")).addr;
      console.log(await (await fetch("http://127.0.0.1:" + port)).text()); Deno.exit()`;
    const result = await run(`"$@"`, { args: [DENO, "eval", code], readable: [DENO], env: { HOME: "/tmp" } });
    equal(result, { code: 0, stdout: "own\n", stderr: "" });
  });

  test("jobs that run at once each have their own hosts, and hear of their own refusals", async (here) => {
    await using first = server("first", { hostname: "127.0.0.2" });
    await using second = server("second", { hostname: "127.0.0.2" });
    const script =
      `touch $1; until [ -e $2 ]; do sleep 0.01; done; curl -sf ${first.host}; curl -sf ${second.host}`;
    const [one, two] = await Promise.all([
      here.run(script, { args: ["a", "b"], hosts: [first.host] }),
      here.run(script, { args: ["b", "a"], hosts: [second.host] }),
    ]);
    equal([one.stdout, one.stderr], ["first", `blocked ${second.host}\n`]);
    equal([two.stdout, two.stderr], ["second", `blocked ${first.host}\n`]);
  });

  test("answers stream through the proxy, over HTTP and HTTPS", async (here) => {
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(here.checkout, name));
    const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.2"];
    const keys = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key];
    execFileSync("openssl", ["req", "-x509", ...keys, ...subject, "-out", cert], { stdio: "ignore" });
    const tls = { key: Deno.readTextFileSync(key), cert: Deno.readTextFileSync(cert) };

    for (const [scheme, options] of [["http", {}], ["https", tls]]) {
      const answer = async function* (question) {
        yield `${question} `;
        await until(() => agent.seen.stdout === "why ");
        yield "because";
      };
      const handler = async (request) =>
        new Response(ReadableStream.from(answer(await request.text())).pipeThrough(new TextEncoderStream()));
      await using model = server("model", { hostname: "127.0.0.2", handler, ...options });
      const agent = here.start(`curl -sSN --cacert cert.pem -d why ${scheme}://${model.host}`, {
        hosts: [model.host],
      });
      equal(await agent.ended, { code: 0, stdout: "why because", stderr: "" });
    }
  });

  test("SIGTERM reaches the program, which still has the network", async ({ start }) => {
    await using model = server("goodbye");
    const script = `trap 'sleep 0.1; curl -s ${model.host}; exit 3' TERM; echo ready; sleep 60 & wait`;
    const { worker, seen, ended } = start(script, { hosts: [model.host] });
    await until(() => seen.stdout);
    Deno.kill(worker.pid, "SIGTERM");
    equal(await ended, { code: 3, stdout: "ready\ngoodbye", stderr: "" });
  });

  const ENDINGS = {
    "the program exits": (_, { checkout }) => write(join(checkout, "done"), ""),
    "its group gets SIGTERM": (worker) => worker.kill("SIGTERM"),
    "its group gets SIGKILL": (worker) => worker.kill("SIGUSR2"),
    "the worker is killed": (worker) => worker.kill("SIGKILL"),
  };
  for (const [ending, end] of Object.entries(ENDINGS)) {
    test(`a child that left by setsid env -i ends when ${ending}`, async (here) => {
      const { seconds, count } = sleepers();
      const { worker, ended } = here.start(
        `setsid env -i sleep ${seconds} & until [ -e done ]; do sleep 0.01; done`,
      );
      await until(() => count() === 1);
      end(worker, here);
      await ended;
      await until(() => count() === 0);
    });
  }

  test("a sandbox that fails, or does not confine, is refused with the way out", async (here) => {
    const refusals = [
      [
        "bwrap",
        "echo 'bwrap: No permissions to create new namespace' >&2; exit 1",
        /No permissions.*AppArmor/,
      ],
      ["bwrap", "exit 0", /was not confined/],
      ["socat", "exit 1", /socat did not start/],
    ];
    for (const [n, [program, script, cause]] of refusals.entries()) {
      const broken = write(join(here.top, `bin${n}`, program), `#!/bin/sh\n${script}\n`, 0o755);
      const { code, stdout, stderr } = await here.run("echo ran", {
        path: `${join(broken, "..")}:${join(DENO, "..")}`,
      });
      equal([code, stdout], [2, ""]);
      match(stderr, cause);
      match(stderr, /--no-sandbox/);
    }
  });
}

if (Deno.uid() === 0) {
  Deno.test("as root, postern's folder is hidden inside /usr/local, and so is what only root may read", async () => {
    using here = site(0, "/usr/local");
    const [closed, open] = [0o640, 0o644].map((mode) => write(join(here.top, `file-${mode}`), "x", mode));
    const { stdout } = await here.run(READ_EACH, { args: [...here.secrets, closed, open, "README"] });
    equal(lines(stdout), [open, "README"]);
  });

  Deno.test("as root, a link in the checkout does not give its target away", async () => {
    using here = site(0);
    Deno.symlinkSync(here.home, join(here.checkout, "link"));
    equal((await here.run("true")).code, 0);
    equal([here.home, ...here.secrets].map((path) => Deno.statSync(path).uid), [0, 0, 0, 0, 0]);
  });
}

Deno.test("missing packages are named", async () => {
  using here = site(Deno.uid());
  const { code, stderr } = await here.run("true", { path: "/none" });
  equal(code, 2);
  match(stderr, /needs bubblewrap and socat: run `sudo apt install bubblewrap socat`.*--no-sandbox/);
});

// Linux's sandbox stands in for Seatbelt here, as it too keeps `kill -1` inside.
Deno.test("the script for macOS ends what a program left, also after a SIGKILL to its group", async () => {
  using here = site(Deno.uid());
  const program = `${killAllAfterwards(2 ** 22)}\nsetsid env -i sleep 120 & echo $! > left; exec sleep 120`;
  const script =
    `mkfifo left; setsid bash -c "$1" & leader=$!; read child < left; kill -9 -$leader; sleep 30`;
  // The script is in the sandbox too, so it is killed with the rest.
  equal((await here.run(script, { args: [program] })).code, 137);
  const unconfined = await here.run(`bash -c "$1"`, { args: [killAllAfterwards("$PPID")] });
  equal([unconfined.code, unconfined.stderr], [125, "the sandbox lets signals out\n"]);
});

Deno.test("without a sandbox, a command is left as it is", async () => {
  const command = { command: ["agent"], env: { KEY: "x" }, cwd: "/checkout" };
  await using sandbox = await noSandbox({ writable: [], readable: [], hosts: [], blocked() {} });
  equal(await sandbox.wrap(command), command);
});
