import { ENV_FILE, readValue } from "../../config/settings.ts";
import { exitCode } from "../../forges/doctor/finding.ts";
import { EnvFile } from "../../setup/env-file.ts";
import { init as setUp, type InitResult } from "../../setup/init/init.ts";
import { UsageError } from "../../system/errors.ts";
import { quoted } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { QUIET } from "../quiet.ts";
import { printNext, terminalDialogue } from "./terminal.ts";

export async function init(args: Args): Promise<number> {
  if (args.has("reviews") && args.has("no-reviews")) {
    throw new UsageError("give either --reviews or --no-reviews");
  }
  const choices = {
    forge: args.one("forge"),
    repos: args.all("repo"),
    labels: args.all("label"),
    phrase: args.one("phrase"),
    reviews: args.has("no-reviews") ? false : args.has("reviews") || undefined,
    flow: args.one("flow"),
    maxPerDay: readValue("--max-per-day", args.one("max-per-day"), (given, name) => given.integer(name, 0)) ||
      undefined,
    self: args.one("self"),
    webhook: args.has("webhook"),
    url: args.one("url"),
    org: args.one("org"),
  };
  const env = new EnvFile(ENV_FILE, Deno.env.toObject());
  const dialogue = terminalDialogue(!args.has("yes"));
  const result = await setUp(choices, env, dialogue, QUIET);

  const code = exitCode(dialogue.findings);
  if (code) printNext([["postern doctor", "Check again, once you have mended what is marked ✗"]]);
  else {
    printNext([
      ["postern run", `Start watching${firstRequest(result)}`],
      [
        "postern-work --agent claude",
        "In another terminal, let the agent work on each job. It may also be codex, pi or opencode.",
      ],
    ]);
  }
  return code;
}

function firstRequest({ rules, repos: [repo] }: InitResult): string {
  const label = rules.find(({ on }) => on.type === "label" && !on.all)?.on.any?.[0];
  const phrase = rules.find(({ on }) => on.phrase)?.on.phrase;
  const issue = repo ? `an issue in ${repo}` : "an issue";
  if (label) return `, then label ${issue} ${quoted(label)}`;
  return phrase ? `, then comment ${quoted(phrase)} on ${issue}` : "";
}
