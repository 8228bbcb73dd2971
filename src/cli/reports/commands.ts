import type { Command, Flag } from "../command.ts";
import { JSON_FLAG, RULE_FLAGS } from "../flags.ts";

const FILTERS: Record<string, Flag> = {
  repo: { value: "OWNER/NAME", many: true, help: "Only this repository" },
  outcome: { value: "OUTCOME", many: true, help: "Only queued, ignored, refused, held, error, and so on" },
  reason: { value: "REASON", many: true, help: "Only this reason, such as author-not-allowed" },
  actor: { value: "LOGIN", many: true, help: "Only what this account did" },
  door: { value: "DOOR", help: "Only webhook, poll or command" },
  forge: { value: "NAME", many: true, help: "Only github, gitlab, forgejo or azure" },
  since: { value: "WHEN", help: "Only since then: 30m, 2h, 7d, or a date and time" },
  search: { value: "WORDS", help: "Only what has all these words, in any field" },
};

export const REPORTS: Command[] = [
  {
    name: "status",
    summary: "Say whether all is well, and what needs attention",
    flags: JSON_FLAG,
    load: async () => (await import("./status.ts")).status,
  },
  {
    name: "why",
    operands: "ITEM [NUMBER]",
    summary: "Explain what became of acme/web#42, a URL, a delivery id or a job id",
    flags: JSON_FLAG,
    load: async () => (await import("./why.ts")).explain,
  },
  {
    name: "log",
    operands: "[ITEM]",
    summary: "List the latest deliveries and decisions",
    flags: {
      follow: { help: "Wait for more" },
      limit: { value: "COUNT", help: "At most this many of the latest (default: 50, or all with --since)" },
      ...FILTERS,
      json: { help: "Print JSON lines" },
    },
    load: async () => (await import("./log.ts")).log,
  },
  {
    name: "release",
    operands: "[ID]",
    summary: "Waive the hold on an event, and run the rest of the gate",
    flags: {
      all: { help: "Every held event that the filters leave" },
      discard: { help: "End it without a job instead" },
      "dry-run": { help: "Only show what is held, and why" },
      ...FILTERS,
      label: RULE_FLAGS.label,
      flow: RULE_FLAGS.flow,
      triggers: RULE_FLAGS.triggers,
      ...JSON_FLAG,
    },
    load: async () => (await import("./release.ts")).release,
  },
  {
    name: "dashboard",
    summary: "Serve a live, read-only page, its JSON and Prometheus metrics",
    flags: {
      port: { value: "PORT", setting: "POSTERN_DASHBOARD_PORT", help: "The port (default: 3001)" },
      bind: {
        value: "ADDRESS",
        setting: "POSTERN_DASHBOARD_BIND",
        help: "The address (default: 127.0.0.1); beyond loopback it needs POSTERN_DASHBOARD_TOKEN",
      },
    },
    load: async () => (await import("./dashboard.ts")).dashboard,
  },
];
