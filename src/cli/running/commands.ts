import type { Command, Flag } from "../command.ts";
import { RULE_FLAGS } from "../flags.ts";

const LISTEN: Record<string, Flag> = {
  port: { value: "PORT", setting: "RECEIVER_PORT", help: "The webhook port (default: 3000)" },
  bind: { value: "ADDRESS", setting: "RECEIVER_BIND", help: "The address to listen on (default: 0.0.0.0)" },
};
const POLL: Record<string, Flag> = {
  interval: {
    value: "SECONDS",
    setting: "POLL_INTERVAL_SECONDS",
    help: "Between cycles (default: 60, least: 30)",
  },
};
const DASHBOARD: Record<string, Flag> = {
  dashboard: { help: "Also serve the dashboard, on 127.0.0.1:3001 or POSTERN_DASHBOARD_PORT" },
};

export const RUNNING: Command[] = [
  {
    name: "run",
    summary: "Receive webhooks and poll; polling catches what webhooks lose",
    flags: { ...RULE_FLAGS, ...LISTEN, ...POLL, ...DASHBOARD },
    load: async () => (await import("./run.ts")).runAs("run"),
  },
  {
    name: "serve",
    summary: "Only receive webhooks",
    flags: { ...RULE_FLAGS, ...LISTEN, ...DASHBOARD },
    load: async () => (await import("./run.ts")).runAs("serve"),
  },
  {
    name: "poll",
    summary: "Only poll, with no open port",
    flags: { ...RULE_FLAGS, ...POLL, ...DASHBOARD, once: { help: "Run one cycle and exit" } },
    load: async () => (await import("./run.ts")).runAs("poll"),
  },
  {
    name: "take",
    summary: "Print the waiting jobs as JSON lines, and remove them from the queue file",
    flags: { one: { help: "Take at most one job" }, follow: { help: "Wait for more jobs" } },
    load: async () => (await import("./take.ts")).take,
  },
];
