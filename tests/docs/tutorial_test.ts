// Follows docs/tutorial.md with the page's own commands, in a new home folder, against the simulated GitHub.
import { delimiter, dirname } from "node:path";
import { build } from "../../scripts/build.ts";
import { equal, match, ok } from "../support/assert.ts";
import { GitHub } from "../support/github/mod.ts";
import { test } from "../support/site.ts";
import { nextSecond, Process, ROOT } from "../support/stage.ts";
import { until } from "../support/wait.ts";
import { GIT_ENV, hostRepository } from "./git.ts";

const page = Deno.readTextFileSync(`${ROOT}/docs/tutorial.md`);
const blocks = (language) =>
  [...page.matchAll(/^```(\w+)\n([^]*?)^```/gm)].filter((m) => m[1] === language).map((m) => m[2]);

/** Its `gh` is signed in with `token`, and `env` points it at loopback. */
class Laptop {
  home = Deno.makeTempDirSync({ prefix: "postern-" });
  #terminals = [];

  constructor(token, env) {
    const gh = `#!/bin/sh\n[ "$*" = "auth token" ] && echo ${token}\n`;
    Deno.writeTextFileSync(`${this.home}/gh`, gh, { mode: 0o755 });
    const info = new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync();
    this.env = {
      ...env,
      ...GIT_ENV,
      HOME: this.home,
      PATH: [this.home, dirname(Deno.execPath()), Deno.env.get("PATH")].join(delimiter),
      DENO_DIR: JSON.parse(new TextDecoder().decode(info.stdout)).denoDir,
    };
  }

  /** Runs `commands` in a new terminal that opens in the clone. */
  type(commands) {
    const child = new Deno.Command("bash", {
      args: ["-e", "-c", commands],
      cwd: ROOT,
      env: this.env,
      clearEnv: true,
      detached: true,
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    this.#terminals.push(new Process(child));
    return this.#terminals.at(-1);
  }

  /** Ctrl-C reaches the whole process group. */
  interrupt(terminal) {
    if (terminal.code === undefined) Deno.kill(-terminal.child.pid, "SIGINT");
    return terminal.exited;
  }

  async [Symbol.asyncDispose]() {
    await Promise.allSettled(this.#terminals.map(async (terminal) => await this.interrupt(terminal)));
    await Deno.remove(this.home, { recursive: true });
  }
}

/** Without the times and ids, which differ from run to run. */
const wording = (text) => text.replace(/[\d.]+ \w+ ago|just now/g, "then").replace(/[\d.,]+( m?s\b)?/g, "#");

test("the tutorial leads from a clone to an agent's pull request", async () => {
  const [install, start, work, ask, ...untried] = blocks("sh");
  equal(untried, []);
  const github = new GitHub();
  github.listen();
  const repo = github.createRepo("web");
  const token = github.tokenFor(github.writer);
  const remote = Deno.makeTempDirSync({ prefix: "postern-" });
  const { git, main, url } = hostRepository(remote, token);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => Promise.all([github.close(), Deno.remove(remote, { recursive: true })]));
  await using laptop = new Laptop(token, {
    GITHUB_API_URL: github.url,
    FORGE_API_URL: github.url,
    FORGE_URL: url,
  });

  // The new home has none of this machine's network settings, so whatever a build downloads is fetched first.
  await build();
  const installing = laptop.type(install);
  equal(await installing.exited, 0, installing.output);

  const first = laptop.type(start);
  await until(() => first.stdout.includes('"poll_cycle"'), () => first.output);
  await nextSecond();
  const issue = repo.openIssue({ by: github.writer, title: "Greet the visitor" }).item;
  issue.label("agent");
  // A restart polls at once, which spares the test the reader's minute.
  await laptop.interrupt(first);
  const postern = laptop.type(start);
  await until(() => issue.reactions.contents.includes("eyes"), () => postern.output);

  const worker = laptop.type(work);
  await until(() => issue.reactions.contents.includes("rocket"), () => worker.output);
  const headers = { authorization: `token ${token}`, "user-agent": "test" };
  const answer = await github.fetch(`${github.url}/repos/acme/web/pulls`, { headers });
  const [{ head, base }, ...others] = await answer.json();
  equal([base.ref, others, git("rev-parse", `${head.ref}^`)], ["main", [], main]);
  match(git("show", `${head.ref}:REQUEST.md`), /Greet the visitor/);

  const why = laptop.type(ask);
  equal(await why.exited, 0, why.output);
  for (const shown of blocks("text")[0].split("…\n")) {
    ok(wording(why.stdout).includes(wording(shown)), `${shown}is not in:\n${why.stdout}`);
  }
  equal(await laptop.interrupt(worker), 0, worker.output);
});
