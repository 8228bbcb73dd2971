import { randomBytes } from "node:crypto";
import { ENV_FILE, readValue } from "../../config/settings.ts";
import { exitCode } from "../../doctor/findings.ts";
import type { Blueprint } from "../../forges/github/setup/app/manifest.ts";
import { Registration } from "../../forges/github/setup/app/registration.ts";
import { setupSite } from "../../forges/github/setup/app/site.ts";
import { askUntil, type Dialogue } from "../../setup/dialogue.ts";
import { EnvFile } from "../../setup/env-file.ts";
import { askHookUrl, hookUrl } from "../../forges/github/setup/hooks.ts";
import { RulesFile } from "../../setup/rules-file.ts";
import { SECOND, systemClock } from "../../system/clock.ts";
import { UsageError } from "../../system/errors.ts";
import { paint } from "../../system/stdio.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { listen } from "../listen.ts";
import { QUIET } from "../quiet.ts";
import { print } from "../print.ts";
import { printNext, terminalDialogue } from "./terminal.ts";

const ASK_EVERY = 3 * SECOND;
const LONGEST_NAME = 34;

export async function setUpGitHub(args: Args): Promise<number> {
  const env = new EnvFile(ENV_FILE, Deno.env.toObject());
  const dialogue = terminalDialogue(true);
  const hasRules = new RulesFile(env.settings()).githubRules.length > 0;
  const registration = new Registration(env, dialogue, QUIET);
  if (registration.isCreated) {
    invite("The App exists, but is not installed yet. Install it at", await registration.installUrl());
    while (!await registration.isInstalled()) await systemClock.sleep(ASK_EVERY);
  } else await throughBrowser(registration, await readBlueprint(args, dialogue), readPort(args));

  printNext(
    hasRules
      ? [["postern doctor", "Check the set-up"], ["postern run", "Start watching"]]
      : [["postern init", "Choose the label and the phrase that start a job"]],
  );
  return exitCode(dialogue.results);
}

const invite = (words: string, url: string): void =>
  print([words, "", `  ${paint("cyan", printable(url))}`, ""]);

async function throughBrowser(registration: Registration, blueprint: Blueprint, port: number): Promise<void> {
  registration.requireWritable();
  const state = randomBytes(16).toString("hex");
  const browserBack = new AbortController();
  const site = setupSite(blueprint, registration.site, state, {
    async created(code): Promise<string> {
      const url = await registration.create(code, blueprint.hookUrl);
      print([paint("dim", `  Waiting for you to install it: ${printable(url)}`)]);
      return `${url}?state=${state}`;
    },
    async installed(): Promise<boolean> {
      const done = await registration.isInstalled();
      if (done) browserBack.abort();
      return done;
    },
  });
  const server = listen({ hostname: "127.0.0.1", port }, site.fetch, "--port");
  const address = `127.0.0.1:${server.addr.port}`;
  invite("Open this address in your browser:", `http://${address}/?state=${state}`);
  if (Deno.env.has("SSH_CONNECTION")) {
    print([paint("dim", `First forward the port: ssh -L ${server.addr.port}:${address} HOST`), ""]);
  }

  while (!await registration.isInstalled()) await systemClock.sleep(ASK_EVERY, browserBack.signal);
  // The browser may still be on its way to the last page.
  await systemClock.sleep(ASK_EVERY, browserBack.signal);
  await Promise.race([server.shutdown(), systemClock.sleep(SECOND)]);
}

function readPort(args: Args): number {
  const port = readValue("--port", args.one("port"), (given, name) => given.integer(name, 0, 65535));
  return port;
}

function orgName(text: string): string {
  if (/^[\w-]*$/.test(text)) return text;
  throw new UsageError(`expected an organisation's login, such as acme, got ${JSON.stringify(text)}`);
}

async function readBlueprint(args: Args, dialogue: Dialogue): Promise<Blueprint> {
  const [given, pollsOnly] = [args.one("url"), args.has("no-webhook")];
  if (given ? pollsOnly : !pollsOnly && !dialogue.ask) {
    throw new UsageError("give either --url, the address at which GitHub reaches postern, or --no-webhook");
  }
  const help = ["The App can watch only its owner's repositories. Press Enter if they are your own."];
  const org = args.has("org") || !dialogue.ask
    ? orgName(args.one("org") ?? "")
    : await askUntil(dialogue, { text: "Organisation", help }, orgName);
  const url = given ? hookUrl(given) : pollsOnly ? undefined : await askHookUrl(dialogue);
  if (dialogue.ask) print([""]);
  // Every App on GitHub has its own name.
  const name = args.one("name") ?? `postern-${org || randomBytes(3).toString("hex")}`.slice(0, LONGEST_NAME);
  return { name, org: org || undefined, hookUrl: url };
}
