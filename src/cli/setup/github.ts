import { randomBytes } from "node:crypto";
import { ENV_FILE, readValue } from "../../config/settings.ts";
import { readFeedbackMode } from "../../feedback/mode.ts";
import { Access, withNextStep } from "../../forges/access.ts";
import { exitCode, ok } from "../../forges/doctor/finding.ts";
import { github } from "../../forges/github/mod.ts";
import { type Blueprint, isSpentCode } from "../../forges/github/setup/app/manifest.ts";
import { Registration } from "../../forges/github/setup/app/registration.ts";
import { lastPage, setupSite } from "../../forges/github/setup/app/server.ts";
import { setup } from "../../forges/github/setup/mod.ts";
import { askUntil, type Dialogue } from "../../setup/dialogue.ts";
import { EnvFile } from "../../setup/env-file.ts";
import { hookUrl, offerHook } from "../../setup/hook-url.ts";
import { RulesFile } from "../../setup/rules-file.ts";
import { SECOND, systemClock } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { paint } from "../../system/stdio.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { listen } from "../listen.ts";
import { print } from "../print.ts";
import { QUIET } from "../quiet.ts";
import { printNext, terminalDialogue } from "./terminal.ts";

const ASK_EVERY = 3 * SECOND;
const LONGEST_NAME = 34;

export const setUpGitHub = (args: Args): Promise<number> =>
  run(args).catch((error) => Promise.reject(withNextStep(error, github.title, setup.names.address)));

async function run(args: Args): Promise<number> {
  const env = new EnvFile(ENV_FILE, Deno.env.toObject());
  env.rememberSurroundings(setup.surroundings);
  const dialogue = terminalDialogue(true);
  const hasRules = new RulesFile(env.settings()).of("github").length > 0;
  const adding = accountName(args.one("add") ?? "");
  const registration = new Registration(env, dialogue, QUIET, adding);
  const browser = new Browser(registration);

  if (registration.isCreated) {
    if (args.has("resume")) note("postern has its App already, so --resume is not needed.");
    await browser.install(adding);
  } else {
    const port = readValue("--port", args.one("port"), (given, name) => given.integer(name, 0, 65535));
    const blueprint = await readBlueprint(args, env, dialogue);
    // GitHub hands out the key only once.
    env.requireWritable();
    const resumeFrom = args.one("resume");
    await (resumeFrom ? browser.resume(blueprint, resumeFrom) : browser.create(blueprint, port));
  }
  if (adding && !dialogue.findings.length) dialogue.report(ok("github", `postern already serves ${adding}`));

  const start = adding ? "Start it again" : "Start watching";
  if (hasRules) printNext([["postern doctor", "Check the set-up"], ["postern run", start]]);
  else printNext([["postern init", "Choose the label and the phrase that start a job"]]);
  return exitCode(dialogue.findings);
}

const printLink = (words: string, url: string): void =>
  print([words, "", `  ${paint("cyan", printable(url))}`, ""]);
const note = (text: string): void => print([paint("dim", printable(text)), ""]);

/** The way through GitHub's pages, each time until the App is installed. */
class Browser {
  #registration: Registration;
  #isBack = new AbortController();

  constructor(registration: Registration) {
    this.#registration = registration;
  }

  async create(blueprint: Blueprint, port: number): Promise<void> {
    const state = randomBytes(16).toString("hex");
    const site = setupSite(blueprint, this.#registration.site, state, {
      created: async (code) => {
        const url = await this.#registration.create(code, blueprint, server.addr.port);
        note(`Waiting for you to install it on ${blueprint.org ?? "your account"}: ${url}`);
        return url;
      },
      installed: this.#cameBack,
    });
    const server = listen({ hostname: "127.0.0.1", port }, site.fetch, "--port");
    const address = `127.0.0.1:${server.addr.port}`;
    printLink("Open this address in your browser:", `http://${address}/?state=${state}`);
    if (Deno.env.has("SSH_CONNECTION")) {
      note(`First forward the port: ssh -L ${server.addr.port}:${address} HOST`);
    }
    note("If your browser ends on an error, run this again with --resume 'ITS ADDRESS'");
    await this.#awaitInstallation(server);
  }

  /** `address` is where GitHub sent the browser with its code, when nothing listened there. */
  async resume(blueprint: Blueprint, address: string): Promise<void> {
    const url = URL.parse(address);
    const code = url?.searchParams.get("code");
    if (!url || !code) {
      throw new UsageError("--resume: expected the address in your browser, with /created?code=");
    }
    await this.#registration.create(code, blueprint, Number(url.port)).catch((error) => {
      if (!isSpentCode(error)) throw error;
      const fix = "delete the unfinished App in your settings on GitHub, and run this without --resume";
      throw new UsageError({ problem: "GitHub's code has expired", fix });
    });
    await this.install();
  }

  async install(account?: string): Promise<void> {
    const registration = this.#registration;
    const url = await registration.installUrl();
    if (await registration.isInstalled()) return;
    const server = this.#serveLastPage();
    printLink(
      `The App exists, but is not installed ${account ? `on ${account} ` : ""}yet. Install it at`,
      url,
    );
    const visibility = await registration.visibilityUrl();
    if (visibility) {
      note(`Only a public App can be installed there. If it is not, make it so at ${visibility}`);
    }
    await this.#awaitInstallation(server);
  }

  #serveLastPage(): Deno.HttpServer | undefined {
    const port = this.#registration.pagePort;
    if (!port) return undefined;
    try {
      return listen({ hostname: "127.0.0.1", port }, lastPage(this.#cameBack).fetch, "its port");
    } catch {
      note(`Port ${port} is taken, so your browser will end on the wrong page. That does no harm.`);
    }
  }

  #cameBack = async (): Promise<boolean> => {
    const done = await this.#registration.isInstalled();
    if (done) this.#isBack.abort();
    return done;
  };

  async #awaitInstallation(server?: Deno.HttpServer): Promise<void> {
    const { signal } = this.#isBack;
    while (!signal.aborted && !await this.#registration.isInstalled()) {
      await systemClock.sleep(ASK_EVERY, signal);
    }
    if (!server) return;
    // The browser may still be on its way to the last page.
    await systemClock.sleep(ASK_EVERY, signal);
    await Promise.race([server.shutdown(), systemClock.sleep(SECOND)]);
  }
}

function accountName(text: string): string | undefined {
  const name = text.replace(/^@/, "");
  if (/^[\w-]*$/.test(name)) return name || undefined;
  throw new UsageError(`expected an organisation's login, such as acme, got ${JSON.stringify(text)}`);
}

async function readBlueprint(args: Args, env: EnvFile, dialogue: Dialogue): Promise<Blueprint> {
  const [given, pollsOnly] = [args.one("url"), args.has("no-webhook")];
  const isUndecided = !given && !pollsOnly;
  if ((given && pollsOnly) || (isUndecided && !dialogue.ask)) {
    throw new UsageError("give either --url, the address at which GitHub reaches postern, or --no-webhook");
  }
  const withoutAgent = args.has("no-agent") || args.has("no-feedback");
  if (withoutAgent && args.has("workflows")) {
    throw new UsageError("--workflows is for an App that pushes: leave out --no-agent and --no-feedback");
  }
  const settings = env.settings();
  const feedback = readFeedbackMode(settings);
  settings.check();
  const help = ["The App watches its owner's repositories. Press Enter if they are your own."];
  const org = args.has("org") || !dialogue.ask
    ? accountName(args.one("org") ?? "")
    : await askUntil(dialogue, { text: "Organisation", help }, accountName);
  const access = new Access(github, setup, QUIET);
  const url = isUndecided ? await offerHook(dialogue, access) : given && hookUrl(given, access);
  if (dialogue.ask) print([""]);
  return {
    // Every App on GitHub has its own name.
    name: args.one("name") ?? `postern-${org ?? randomBytes(3).toString("hex")}`.slice(0, LONGEST_NAME),
    org,
    hookUrl: url,
    withoutFeedback: args.has("no-feedback") || feedback === "off",
    withoutAgent,
    workflows: args.has("workflows"),
    public: args.has("public"),
  };
}
