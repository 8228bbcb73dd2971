import type { Command } from "../command.ts";
import { JSON_FLAG, RULE_FLAGS } from "../flags.ts";

export const SETUP: Command[] = [
  {
    name: "init",
    summary: "Write .env and triggers.json, and make the webhook if you want one",
    flags: {
      forge: {
        value: "NAME",
        help: "github, gitlab or forgejo (default: the one in the settings, or github)",
      },
      repo: { value: "OWNER/NAME", many: true, help: "Watch this repository, or all of OWNER/*" },
      label: { value: "NAME", many: true, help: "Add a rule for issues given this label" },
      phrase: { value: "TEXT", help: "Add a rule for comments with this phrase" },
      reviews: {
        help: "Add a rule for reviews that ask the agent for changes (default, if there are no rules)",
      },
      "no-reviews": { help: "Leave that rule out" },
      flow: { value: "NAME", help: "The flow of those rules (default: fix)" },
      "max-per-day": {
        value: "JOBS",
        help: "How many jobs each of those rules may start a day (default: 25)",
      },
      self: { value: "LOGINS", help: "The agent's accounts, or none if it works as you" },
      webhook: { help: "Create or update the webhook" },
      url: { value: "URL", help: "The address at which the forge reaches postern" },
      org: { value: "NAME", help: "Make one hook on this organisation, not one on each repository" },
      yes: { help: "Ask nothing, and take the defaults" },
    },
    load: async () => (await import("./init.ts")).init,
  },
  {
    name: "setup github",
    summary: "Create and install a GitHub App from your browser",
    flags: {
      org: { value: "NAME", help: "The organisation that owns the repositories (default: your account)" },
      url: { value: "URL", help: "The address at which GitHub reaches postern" },
      "no-webhook": { help: "Make an App for polling alone" },
      "no-agent": { help: "Make an App that cannot push, as you run your own program on each job" },
      "no-feedback": {
        help: "Make an App that can only read, and so can neither push nor react to requests",
      },
      workflows: { help: "Let the agent change .github/workflows too" },
      public: { help: "Make an App that other accounts can install too" },
      add: { value: "ACCOUNT", help: "Serve this account too, with the App that is set up" },
      resume: { value: "URL", help: "Go on from the address at which your browser could not reach postern" },
      name: { value: "NAME", help: "The App's name; you can still change it on GitHub" },
      port: { value: "PORT", help: "The port of the page on 127.0.0.1 (default: any free one)" },
    },
    load: async () => (await import("./github.ts")).setUpGitHub,
  },
  {
    name: "doctor",
    summary: "Check the whole set-up, and say how to fix what is wrong",
    flags: {
      ...RULE_FLAGS,
      interval: { value: "SECONDS", setting: "POLL_INTERVAL_SECONDS", help: "As for postern run" },
      all: { help: "Check every repository, however many" },
      ...JSON_FLAG,
    },
    load: async () => (await import("./doctor.ts")).doctor,
  },
  {
    name: "check",
    operands: "[PAYLOAD]",
    summary: "Check the rules, and what they would make of a saved webhook payload",
    flags: {
      ...RULE_FLAGS,
      forge: { value: "NAME", help: "The forge that sent the payload (default: worked out from it)" },
      event: { value: "NAME", help: "The payload's event, such as issues (default: worked out from it)" },
      offline: { help: "Ask the forge nothing, even with a credential" },
      ...JSON_FLAG,
    },
    load: async () => (await import("./check.ts")).check,
  },
];
