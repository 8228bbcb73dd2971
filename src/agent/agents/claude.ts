// Claude Code.
import { join } from "node:path";
import type { Mistake } from "../../system/errors.ts";
import type { AgentNews, AgentReport } from "./agent.ts";
import { capOption, option, takeOption } from "./arguments.ts";
import type { Variables } from "./environment.ts";
import { contentOf, NO_NEWS, progress, toolCall, trouble } from "./events.ts";
import { amountAt, type Fields, fieldsAt, fieldsMatching, listAt, textAt, textsIn } from "./fields.ts";
import type { KnownAgent, Plan, PlanInput } from "./known.ts";
import { checkExpiry, inHome, readSettings } from "./settings.ts";

export const CLAUDE: KnownAgent = { npmPackage: "@anthropic-ai/claude-code", plan, readEvent };

const HEADLESS = [
  "--print",
  "--output-format=stream-json",
  "--verbose",
  "--include-partial-messages",
  "--no-session-persistence",
];
const VARIABLES =
  /^(ANTHROPIC_(?!ADMIN)\w+|CLAUDE_CODE_(OAUTH_TOKEN|SUBAGENT_MODEL|USE_(BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH))$/;
const BEDROCK_VARIABLES = /^AWS_(REGION|BEARER_TOKEN_BEDROCK)$/;
const LONG_LIVED = "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from claude setup-token";

function plan({ env: own, args, limits, isSandboxed }: PlanInput): Plan {
  const folder = own.CLAUDE_CONFIG_DIR || inHome(own, ".claude");
  const settings = readSettings(join(folder, "settings.json"));
  const all = { ...own, ...Object.fromEntries(textsIn(fieldsAt(settings, "env"))) };
  const provider = providerOf(all);
  const env = {
    ...fieldsMatching(all, VARIABLES),
    ...provider.name === "amazon-bedrock" && fieldsMatching(all, BEDROCK_VARIABLES),
  };
  const hasKey = env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN || env.CLAUDE_CODE_OAUTH_TOKEN;
  const login = hasKey || provider.name !== "anthropic" ? {} : loginOf(own, folder);
  const [model, rest] = takeOption(args, "--model");
  return {
    args: [
      ...HEADLESS,
      // As root it skips its permissions only in a sandbox.
      ...isSandboxed
        ? ["--dangerously-skip-permissions"]
        : ["--allowedTools=Bash", "--permission-mode=acceptEdits"],
      ...option("--model", limits.model ?? model),
      ...capOption(capOption(rest, "--max-turns", limits.maxTurns), "--max-budget-usd", limits.maxCostUsd),
    ],
    env: {
      ...env,
      ...login.env,
      ...isSandboxed && { IS_SANDBOX: "1" },
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
    },
    files: {
      ".claude/settings.json": JSON.stringify(
        fieldsMatching(settings, /^(model|modelOverrides|effortLevel)$/),
      ),
    },
    copied: [],
    urls: provider.url ? [provider.url] : [],
    cannotEnforce: limits.provider === provider.name ? [] : ["provider"],
    mistake: login.mistake,
  };
}

function providerOf(env: Variables): { name: string; url?: string } {
  const uses = (cloud: string): boolean => /^(1|true)$/i.test(env[`CLAUDE_CODE_USE_${cloud}`] ?? "");
  if (uses("BEDROCK")) {
    const regional = `https://bedrock-runtime.${env.AWS_REGION || "us-east-1"}.amazonaws.com`;
    return { name: "amazon-bedrock", url: env.ANTHROPIC_BEDROCK_BASE_URL || regional };
  }
  if (uses("VERTEX")) return { name: "google-vertex", url: env.ANTHROPIC_VERTEX_BASE_URL };
  if (uses("FOUNDRY")) return { name: "azure", url: env.ANTHROPIC_FOUNDRY_BASE_URL };
  return { name: "anthropic", url: env.ANTHROPIC_BASE_URL || "https://api.anthropic.com" };
}

function loginOf(own: Variables, folder: string): { env?: Variables; mistake?: Mistake } {
  const subscription = readSettings(join(folder, ".credentials.json")).claudeAiOauth;
  const token = textAt(subscription, "accessToken");
  if (token) {
    const mistake = checkExpiry("claude", amountAt(subscription, "expiresAt"), LONG_LIVED);
    return { env: { CLAUDE_CODE_OAUTH_TOKEN: token }, mistake };
  }
  const state = readSettings(join(own.CLAUDE_CONFIG_DIR || inHome(own, ""), ".claude.json"));
  const key = textAt(state, "primaryApiKey");
  if (key) return { env: { ANTHROPIC_API_KEY: key } };
  return { mistake: { problem: "claude has no key, and no login in a file", fix: LONG_LIVED } };
}

function readEvent(event: Fields, report: AgentReport): AgentNews {
  const blocks = listAt(event, "message.content");
  switch (event.type) {
    case "system": {
      if (event.subtype !== "api_retry") return NO_NEWS;
      const status = amountAt(event, "error_status");
      return trouble(status ? `${status} ${textAt(event, "error") ?? ""}`.trim() : "Connection error.");
    }
    case "stream_event":
      return textAt(event, "event.type") === "content_block_delta" ? progress() : NO_NEWS;
    case "assistant":
      // It reports a failed request as a message of its own making.
      if (event.error) return trouble(contentOf(event.message));
      return progress(blocks.flatMap(describe).join("\n"));
    case "user":
      return progress(blocks.map(contentOf).join("\n"));
    case "result":
      return readResult(event, report);
    default:
      return NO_NEWS;
  }
}

const describe = (block: Fields): string | string[] =>
  block.type === "tool_use"
    ? toolCall(textAt(block, "name"), fieldsAt(block, "input"))
    : textAt(block, "text") ?? [];

function readResult(event: Fields, report: AgentReport): AgentNews {
  report.costUsd = amountAt(event, "total_cost_usd") || undefined;
  if (!event.is_error && event.subtype === "success") {
    report.answer = textAt(event, "result");
    return progress();
  }
  const errors = textsIn(event.errors).map(([, text]) => text).join("; ");
  report.error = errors || (textAt(event, "result") ?? textAt(event, "subtype") ?? "it failed");
  return { text: errors || undefined, isProgress: false };
}
