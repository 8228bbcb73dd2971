// pi.
import { join } from "node:path";
import type { AgentNews, AgentReport } from "./agent.ts";
import { takeOption } from "./arguments.ts";
import type { Variables } from "./environment.ts";
import { addCost, contentOf, NO_NEWS, progress, toolCall, trouble } from "./events.ts";
import {
  amountAt,
  type Fields,
  fieldsAt,
  fieldsMatching,
  isFields,
  listAt,
  mapTexts,
  textAt,
} from "./fields.ts";
import type { KnownAgent, Plan, PlanInput } from "./known.ts";
import {
  byName,
  type Catalogue,
  choose,
  COMMON_PROVIDERS,
  type Configured,
  providersOf,
} from "./providers.ts";
import { inHome, readSettings } from "./settings.ts";

export const PI: KnownAgent = { npmPackage: "@earendil-works/pi-coding-agent", plan, readEvent };

const FOLDER = ".pi/agent";
const PROVIDERS: Catalogue = {
  ...COMMON_PROVIDERS,
  anthropic: [...COMMON_PROVIDERS.anthropic, "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"],
  "openai-codex": ["chatgpt.com"],
  fireworks: ["api.fireworks.ai", "FIREWORKS_API_KEY"],
  "kimi-coding": ["api.kimi.com", "KIMI_API_KEY"],
  together: ["api.together.ai", "TOGETHER_API_KEY"],
  "vercel-ai-gateway": ["ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"],
};

/** How a key or a header names a variable: `${NAME}`, `$NAME`, or just `NAME` in older versions. */
const VARIABLE = /\$\$|\$\{(\w+)\}|\$(\w+)|^[A-Z][A-Z\d_]+$/g;

/** pi has no option for this, so an extension ends it before the turn that would be one too many. */
const turnLimit = (most: number): string =>
  `import { writeSync } from "node:fs";
let turns = 0;
export default (pi) => pi.on("before_provider_request", () => {
  if (++turns <= ${most}) return;
  writeSync(1, '{"type":"turn_limit","error":"Reached maximum number of turns (${most})"}\\n');
  process.exit(1);
});
`;

function plan(input: PlanInput): Plan {
  const { env, args, limits, home } = input;
  const folder = env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/)/, inHome(env, "")) || inHome(env, FOLDER);
  const read = (file: string): Fields => readSettings(join(folder, file));
  const settings = fieldsMatching(read("settings.json"), /^default(Provider|Model|ThinkingLevel)$/);
  const own = Object.entries(fieldsAt(read("models.json"), "providers"));
  const all = providersOf(PROVIDERS, env, read("auth.json"), Object.fromEntries(own.map(configured)));

  const [givenModel, others] = takeOption(args, "--model");
  const [givenProvider, rest] = takeOption(others, "--provider");
  const model = limits.model ?? givenModel;
  const prefix = all.find(({ name }) => model?.startsWith(`${name}/`))?.name;
  const provider = limits.provider ?? (model ? prefix ?? givenProvider : textAt(settings, "defaultProvider"));
  const { providers, isAvailable, isPriced, mistake } = choose("pi", all, provider, input);
  const [logins, models] = [byName(providers, "login"), byName(providers, "settings")];
  const named: Variables = {};
  const filled = mapTexts({ logins, models }, (text) =>
    text.replace(VARIABLE, (whole, braced, plain) => {
      const name = braced ?? plain ?? whole;
      return Object.hasOwn(env, name) ? named[name] = env[name] : whole;
    }));
  const extension = `${FOLDER}/max-turns.js`;
  return {
    args: [
      ...["--print", "--mode", "json", "--no-session"],
      ...model ? [...provider ? ["--provider", provider] : [], "--model", model] : [],
      ...limits.maxTurns ? ["--extension", join(home, extension)] : [],
      ...rest,
    ],
    env: {
      ...Object.assign({}, ...providers.map(({ env }) => env)),
      ...named,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
      PI_SKIP_VERSION_CHECK: "1",
    },
    files: {
      [`${FOLDER}/settings.json`]: JSON.stringify(settings),
      [`${FOLDER}/auth.json`]: JSON.stringify(logins),
      [`${FOLDER}/models.json`]: JSON.stringify({ providers: models }),
      ...limits.maxTurns && { [extension]: turnLimit(limits.maxTurns) },
    },
    copied: [filled, { key: takeOption(args, "--api-key")[0] }],
    urls: providers.flatMap(({ urls }) => urls),
    cannotEnforce: [
      // It ignores a provider that comes without a model.
      ...isAvailable && (model || provider === settings.defaultProvider) ? [] : ["provider" as const],
      ...isPriced ? [] : ["maxCostUsd" as const],
    ],
    mistake,
  };
}

function configured([name, settings]: [string, unknown]): [string, Configured] {
  const models = listAt(settings, "models");
  return [name, {
    settings: isFields(settings) ? settings : {},
    urls: [settings, ...models].flatMap((part) => textAt(part, "baseUrl") ?? []),
    isPriced: models.every((model) => amountAt(model, "cost.output")),
  }];
}

function readEvent(event: Fields, report: AgentReport): AgentNews {
  switch (event.type) {
    case "message_update":
    case "tool_execution_update":
      return progress();
    case "tool_execution_start":
      return progress(toolCall(textAt(event, "toolName"), fieldsAt(event, "args")));
    case "tool_execution_end":
      return progress(contentOf(event.result));
    case "turn_limit":
      report.error = textAt(event, "error");
      return { text: report.error, isProgress: false };
    case "message_end":
      return textAt(event, "message.role") === "assistant" ? readReply(event.message, report) : NO_NEWS;
    default:
      return NO_NEWS;
  }
}

function readReply(message: unknown, report: AgentReport): AgentNews {
  addCost(report, amountAt(message, "usage.cost.total"));
  const stopReason = textAt(message, "stopReason");
  if (stopReason === "error" || stopReason === "aborted") {
    return trouble(textAt(message, "errorMessage") ?? stopReason);
  }
  report.answer = contentOf(message) || report.answer;
  return progress(contentOf(message));
}
