// Flags that several commands share.
import type { RuleFlags } from "../config/rulebook.ts";
import { UsageError } from "../system/errors.ts";
import type { Args, Flag } from "./command.ts";

export const RULE_FLAGS: Record<string, Flag> = {
  repo: {
    value: "OWNER/NAME",
    many: true,
    help: "Watch this repository, or OWNER/*, and limit every rule to it",
  },
  label: { value: "NAME", many: true, help: "Use one rule, for issues given this label, and no rules file" },
  flow: { value: "NAME", help: "The flow of the --label rule (default: fix)" },
  triggers: { value: "FILE", setting: "PI_TRIGGERS_FILE", help: "The rules file (default: triggers.json)" },
};

export const JSON_FLAG: Record<string, Flag> = { json: { help: "Print JSON" } };

/** Lets `--triggers` come before any rules in `POSTERN_TRIGGERS`. */
export function applyTriggersFlag(args: Args): void {
  if (!args.has("triggers")) return;
  if (args.has("label")) throw new UsageError("give either --label or --triggers");
  args.settings.POSTERN_TRIGGERS = "";
}

/** Which rules to use, for a command whose `--repo` means something else. */
export function ruleSource(args: Args): RuleFlags {
  if (args.has("flow") && !args.has("label")) throw new UsageError("--flow goes with --label");
  applyTriggersFlag(args);
  return { labels: args.all("label"), flow: args.one("flow") };
}

export function ruleFlags(args: Args): RuleFlags {
  const source = ruleSource(args);
  const repos = args.all("repo")?.flatMap((list) => list.split(",")).map((name) => name.trim());
  const malformed = repos?.find((name) => !/^[^\s/:][^/:]*(\/[^/]+)+$/.test(name));
  if (malformed !== undefined) {
    throw new UsageError(`--repo: expected owner/name, got ${JSON.stringify(malformed)}`);
  }
  return { ...source, repos: repos && [...new Set(repos)] };
}
