import type { Command, Flag } from "../command.ts";
import { JSON_FLAG, RULE_FLAGS } from "../flags.ts";

const MANY_JOBS: Record<string, Flag> = {
  "all": { help: "In every repository" },
  "repo": { value: "OWNER/NAME", many: true, help: "In this repository" },
  "dry-run": { help: "Only show which jobs it would change" },
};

export const JOBS: Command[] = [
  {
    name: "jobs",
    operands: "[ITEM]",
    summary:
      "List jobs, how they fare and what they cost: all, those of acme/web#42 or a URL, or one by its id",
    flags: {
      state: {
        value: "STATE",
        many: true,
        help: "Only waiting, running, succeeded, failed, cancelled or taken",
      },
      limit: { value: "COUNT", help: "At most this many (default: 30)" },
      ...JSON_FLAG,
    },
    load: async () => (await import("./list.ts")).listJobs,
  },
  {
    name: "output",
    operands: "ITEM",
    summary: "Print the end of a job's output, by its item or its id",
    flags: { follow: { help: "Keep printing until the job ends" } },
    load: async () => (await import("./output.ts")).showOutput,
  },
  {
    name: "request",
    operands: "ITEM",
    summary: "Show acme/web#42 or a URL as it is now, and start a job for it once you approve",
    flags: {
      flow: { value: "NAME", help: "Use the rule with this flow (default: the one that its labels match)" },
      yes: { help: "Approve it without being asked" },
      label: RULE_FLAGS.label,
      triggers: RULE_FLAGS.triggers,
    },
    load: async () => (await import("../request/request.ts")).request,
  },
  {
    name: "retry",
    operands: "[ITEM]",
    summary: "Queue again a job that failed, was cancelled or was taken, by its item, id or repository",
    flags: {
      ...MANY_JOBS,
      state: { value: "STATE", many: true, help: "Which: failed, cancelled or taken (default: failed)" },
    },
    load: async () => (await import("./control.ts")).retryJobs,
  },
  {
    name: "cancel",
    operands: "[ITEM]",
    summary:
      "Withdraw a waiting job, stop a running one, or dismiss a failure, by its item, id or repository",
    flags: {
      ...MANY_JOBS,
      state: {
        value: "STATE",
        many: true,
        help: "Which: waiting, running or failed (default: the first two)",
      },
    },
    load: async () => (await import("./control.ts")).cancelJobs,
  },
  {
    name: "pause",
    summary: "Start no more jobs, on any worker; requests are still taken in",
    flags: {},
    load: async () => (await import("./pause.ts")).pause,
  },
  {
    name: "resume",
    summary: "Let jobs start again",
    flags: {},
    load: async () => (await import("./pause.ts")).resume,
  },
];
