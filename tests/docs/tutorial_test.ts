// Follows docs/tutorial.md with the page's own commands, in a new home folder, against the simulated GitHub.
// Git and the sandbox are real.
import { delimiter, dirname } from "node:path";
import { build } from "../../scripts/build.ts";
import { Forge } from "../agent/forge.ts";
import { GIT_ENV } from "../agent/git-server.ts";
import { equal, match, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { nextSecond, Process, ROOT } from "../support/stage.ts";
import { until } from "../support/wait.ts";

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
  const [install, start, work, ask, realAgent, ...untried] = blocks("sh");
  equal(untried, []);
  // `deno task agents` runs this one.
  match(realAgent, /postern-work --agent claude\n$/);
  await using forge = await Forge.start("github");
  const { server: github, repo } = forge;
  await using laptop = new Laptop(github.tokenFor(github.writer), { GITHUB_API_URL: github.url });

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
  const [{ state: { title, body }, base, branch }, ...others] = forge.pulls;
  equal([title, base, others], ["Save the request", "main", []]);
  match(body, /^Closes #1\n/);
  match(forge.file(branch, "REQUEST.md"), /Greet the visitor/);
  await until(
    () => issue.comments.some(({ history }) => history.latest.body.includes("/pull/2")),
    "the link",
  );

  const why = laptop.type(ask);
  equal(await why.exited, 0, why.output);
  for (const shown of blocks("text")[0].split("…\n")) {
    ok(wording(why.stdout).includes(wording(shown)), `${shown}is not in:\n${why.stdout}`);
  }
  equal(await laptop.interrupt(worker), 0, worker.output);
});
