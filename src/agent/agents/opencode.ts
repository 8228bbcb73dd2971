// opencode.
import { join, resolve } from "node:path";
import { readUserFile } from "../../system/files.ts";
import type { AgentNews, AgentReport } from "./agent.ts";
import { option, takeOption } from "./arguments.ts";
import type { Variables } from "./environment.ts";
import { addCost, NO_NEWS, progress, toolCall } from "./events.ts";
import { amountAt, type Fields, fieldsAt, mapTexts, textAt } from "./fields.ts";
import type { KnownAgent, Plan, PlanInput } from "./known.ts";
import {
  byName,
  type Catalogue,
  choose,
  COMMON_PROVIDERS,
  type Configured,
  providersOf,
} from "./providers.ts";
import { inHome, parseSettings, readSettings } from "./settings.ts";

export const OPENCODE: KnownAgent = {
  npmPackage: "opencode-ai",
  plan,
  readEvent,
  troubleIn: (line) => /message="stream error".* error\.error="(?:AI_\w+: )?(.*)"/.exec(line)?.[1],
};

/** Only its log tells that it is trying its model again. With no title, it would pay a model for one. */
const HEADLESS = ["run", "--format=json", "--auto", "--print-logs", "--log-level=ERROR", "--title=postern"];
/**
 * opencode writes a `$schema` line into a checkout's settings that lack one, which would be published as its work.
 * It goes on without that if the file is read-only, and git does not record who may write a file.
 */
const PROTECT_SETTINGS = `
  for file in opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc; do
    if [ -f "$file" ] && [ ! -L "$file" ] && [ ! -L "\${file%/*}" ]; then
      grep -qF '"$schema"' "$file" || chmod a-w "$file"
    fi
  done
  exec "$@"`;
const PROVIDERS: Catalogue = {
  ...COMMON_PROVIDERS,
  "fireworks-ai": ["api.fireworks.ai", "FIREWORKS_API_KEY"],
  togetherai: ["api.together.xyz", "TOGETHER_API_KEY"],
  vercel: ["ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"],
};
const URL_VARIABLES: Variables = { anthropic: "ANTHROPIC_BASE_URL", openai: "OPENAI_BASE_URL" };

function plan(input: PlanInput): Plan {
  const { env, args, limits } = input;
  const own = ownSettings(env);
  const saved = readSettings(join(env.XDG_DATA_HOME || inHome(env, ".local/share"), "opencode/auth.json"));
  const hasChatGpt = textAt(saved, "openai.type") === "oauth";
  const catalogue: Catalogue = { ...PROVIDERS, ...hasChatGpt && { openai: ["chatgpt.com"] } };
  const all = providersOf(catalogue, env, saved, configured(own.providers, env));

  const [givenModel, rest] = takeOption(args, "--model", "-m");
  const usual = givenModel ?? own.model;
  const usualProvider = usual?.split("/")[0] ?? (all.length === 1 ? all[0].name : undefined);
  const prefix = all.find(({ name }) => limits.model?.startsWith(`${name}/`))?.name;
  const provider = limits.provider ?? prefix ?? usualProvider;
  const wanted = provider === prefix ? limits.model : limits.model && `${provider}/${limits.model}`;
  const model = wanted ?? (provider === usualProvider ? usual : undefined);
  const { providers, isAvailable, isPriced, mistake } = choose("opencode", all, provider, input);
  const logins = byName(providers, "login");
  const settings = {
    provider: byName(providers, "settings"),
    // Otherwise it falls back on a free model of its maker's.
    enabled_providers: provider
      ? [provider]
      : providers.length
      ? providers.map(({ name }) => name)
      : undefined,
    share: "disabled",
    snapshot: false,
    // It does not report what its subagents spend.
    permission: limits.maxCostUsd === undefined ? undefined : { task: "deny" },
  };
  return {
    wrapper: ["/bin/sh", "-c", PROTECT_SETTINGS, "sh"],
    args: [...HEADLESS, ...option("--model", model), ...rest],
    env: {
      ...Object.assign({}, ...providers.map(({ env }) => env)),
      // Unlike a file, this overrides the settings in a checkout.
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    },
    files: {
      ".local/share/opencode/auth.json": JSON.stringify(logins),
      // At each start it would download its library for plugins into this folder.
      ".config/opencode/.npmrc": "offline=true\n",
    },
    copied: [logins, settings],
    urls: providers.flatMap(({ urls }) => urls),
    cannotEnforce: [
      "maxTurns",
      ...provider ? [] : ["model" as const],
      ...isAvailable ? [] : ["provider" as const],
      ...isPriced ? [] : ["maxCostUsd" as const],
    ],
    mistake,
  };
}

/** With the variables and files that they name filled in, as the agent cannot read those itself. */
function ownSettings(env: Variables): { model?: string; providers: Fields } {
  const folder = join(env.XDG_CONFIG_HOME || inHome(env, ".config"), "opencode");
  const files = ["config.json", "opencode.json", "opencode.jsonc"].map((name) => join(folder, name));
  const layers = [
    ...[...files, ...env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : []].map(readSettings),
    parseSettings(env.OPENCODE_CONFIG_CONTENT, "OPENCODE_CONFIG_CONTENT"),
  ];
  const fill = (_: string, kind: string, name: string): string =>
    (kind === "env"
      ? env[name]
      : readUserFile(resolve(folder, name.replace(/^~/, inHome(env, ""))))?.trim()) ?? "";
  const settings = mapTexts({
    model: layers.findLast((layer) => layer.model)?.model,
    providers: Object.assign({}, ...layers.map((layer) => fieldsAt(layer, "provider"))),
  }, (text) => text.replace(/\{(env|file):([^}]+)\}/g, fill));
  return { model: textAt(settings, "model"), providers: fieldsAt(settings, "providers") };
}

function configured(own: Fields, env: Variables): Record<string, Configured> {
  const redirected = Object.keys(URL_VARIABLES).filter((name) => env[URL_VARIABLES[name]]);
  return Object.fromEntries([...Object.keys(own), ...redirected].map((name) => {
    const given = { ...own[name] as Fields };
    const baseURL = textAt(given, "options.baseURL") ?? (env[URL_VARIABLES[name]] || textAt(given, "api"));
    const models = Object.values(fieldsAt(given, "models"));
    return [name, {
      settings: { ...given, options: { ...fieldsAt(given, "options"), baseURL } },
      urls: baseURL ? [baseURL] : [],
      isPriced: name in PROVIDERS || models.every((model) => amountAt(model, "cost.output")),
    }];
  }));
}

function readEvent(event: Fields, report: AgentReport): AgentNews {
  const part = fieldsAt(event, "part");
  switch (event.type) {
    case "text":
      report.answer = textAt(part, "text") ?? report.answer;
      return progress(textAt(part, "text"));
    case "tool_use": {
      const outcome = textAt(part, "state.output") ?? textAt(part, "state.error") ?? "";
      return progress(`${toolCall(textAt(part, "tool"), fieldsAt(part, "state.input"))}\n${outcome}`);
    }
    case "step_finish":
      addCost(report, amountAt(part, "cost"));
      return progress();
    case "error":
      report.error = textAt(event, "error.data.message") ?? textAt(event, "error.name") ?? "it failed";
      return { text: report.error, isProgress: false };
    default:
      return NO_NEWS;
  }
}
