import type { Command } from "../command.ts";
import { JSON_FLAG } from "../flags.ts";

export const JOBS: Command[] = [
  {
    name: "jobs",
    operands: "[ITEM]",
    summary: "List jobs and how they fare: all, those of acme/web#42 or a URL, or one by its id",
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
    name: "retry",
    operands: "ITEM",
    summary: "Queue again a job that failed, was cancelled or was taken, by its item or its id",
    flags: {},
    load: async () => (await import("./control.ts")).retryJobs,
  },
  {
    name: "cancel",
    operands: "ITEM",
    summary: "Withdraw a waiting job, stop a running one, or dismiss a failure, by its item or its id",
    flags: {},
    load: async () => (await import("./control.ts")).cancelJobs,
  },
];
