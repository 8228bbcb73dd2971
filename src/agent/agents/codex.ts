// OpenAI's Codex.
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { SECOND } from "../../system/clock.ts";
import type { Mistake } from "../../system/errors.ts";
import type { AgentNews, AgentReport } from "./agent.ts";
import { option, takeOption } from "./arguments.ts";
import type { Variables } from "./environment.ts";
import { NO_NEWS, progress, trouble } from "./events.ts";
import { type Fields, fieldsAt, fieldsMatching, listAt, textAt, textsIn } from "./fields.ts";
import type { KnownAgent, Plan, PlanInput } from "./known.ts";
import { checkExpiry, inHome, readSettings } from "./settings.ts";

export const CODEX: KnownAgent = { npmPackage: "@openai/codex", plan, readEvent };

const MODEL_SETTINGS =
  /^(model(_reasoning_\w+|_verbosity|_context_window|_auto_compact_token_limit)?|service_tier|chatgpt_base_url)$/;
const UNATTENDED = {
  approval_policy: "never",
  // A login shell would replace PATH.
  allow_login_shell: false,
  // The model's host would search for it, past the sandbox's list of hosts.
  web_search: "disabled",
  check_for_update_on_startup: false,
  cli_auth_credentials_store: "file",
  analytics: { enabled: false },
  feedback: { enabled: false },
  otel: { metrics_exporter: "none" },
  features: { plugins: false, apps: false },
};
const LOCAL_PROVIDERS: Variables = { ollama: "http://localhost:11434", lmstudio: "http://localhost:1234" };

interface Access {
  env?: Variables;
  /** For `auth.json`. */
  login?: Fields;
  mistake?: Mistake;
}

function plan({ env, args, limits, home, isSandboxed }: PlanInput): Plan {
  const folder = env.CODEX_HOME || inHome(env, ".codex");
  const [profile, others] = takeOption(args, "--profile", "-p");
  const [model, rest] = takeOption(others, "--model", "-m");
  const layers = ["config.toml", ...profile ? [`${profile}.config.toml`] : []]
    .map((file) => readSettings(join(folder, file)));
  const own: Fields = Object.assign({}, ...layers);
  const providers = Object.assign({}, ...layers.map((layer) => fieldsAt(layer, "model_providers")));
  const name = limits.provider ?? textAt(own, "model_provider") ?? "openai";
  const provider: Fields | undefined = providers[name];
  const usesOpenAiLogin = name === "openai" || provider?.requires_openai_auth;
  const access = usesOpenAiLogin ? openAiAccess(env, folder) : providerAccess(env, provider);
  const baseUrl = textAt(own, "openai_base_url") ?? (env.OPENAI_BASE_URL || undefined);
  const openAiUrl = baseUrl ?? (access.login ? "https://chatgpt.com" : "https://api.openai.com");
  const url = textAt(provider, "base_url") ?? (usesOpenAiLogin ? openAiUrl : LOCAL_PROVIDERS[name]);
  const settings = {
    ...fieldsMatching(own, MODEL_SETTINGS),
    ...UNATTENDED,
    sandbox_mode: isSandboxed ? "danger-full-access" : "workspace-write",
    openai_base_url: baseUrl,
    model_provider: name,
    model_providers: provider && { [name]: provider },
  };
  return {
    // With no prompt among its arguments, it reads its input.
    args: ["exec", "--json", "--ephemeral", ...option("--model", limits.model ?? model), ...rest],
    // It goes without helpers such as apply_patch if its home lies inside the temporary folder.
    env: { ...access.env, TMPDIR: join(home, "tmp") },
    files: {
      "tmp/.keep": "",
      ".codex/config.toml": stringify(settings),
      ...access.login && { ".codex/auth.json": JSON.stringify(access.login) },
    },
    copied: [{ ...provider, env_http_headers: undefined }, access.login, {
      key: Object.values(access.env ?? {})[0],
    }],
    urls: url ? [url] : [],
    cannotEnforce: ["maxCostUsd", "maxTurns", ...url || provider ? [] : ["provider" as const]],
    mistake: access.mistake,
  };
}

function openAiAccess(env: Variables, folder: string): Access {
  if (env.CODEX_API_KEY) return { env: { CODEX_API_KEY: env.CODEX_API_KEY } };
  const saved = readSettings(join(folder, "auth.json"));
  const token = textAt(saved, "tokens.access_token");
  if (token && saved.auth_mode !== "apikey") {
    const tokens = {
      ...fieldsMatching(fieldsAt(saved, "tokens"), /^(id_token|access_token|account_id)$/),
      refresh_token: "",
    };
    return {
      login: { auth_mode: "chatgpt", tokens, last_refresh: new Date().toISOString() },
      mistake: checkExpiry("codex", expiryOf(token), "set CODEX_API_KEY"),
    };
  }
  const key = textAt(saved, "OPENAI_API_KEY") ?? env.OPENAI_API_KEY;
  if (key) return { env: { CODEX_API_KEY: key } };
  return {
    mistake: {
      problem: "codex has no key, and no login in a file",
      fix: "set OPENAI_API_KEY, or run codex login",
    },
  };
}

function expiryOf(jwt: string): number | undefined {
  const claims = Buffer.from(jwt.split(".")[1] ?? "", "base64url").toString();
  const seconds = /"exp": ?(\d+)/.exec(claims)?.[1];
  return seconds ? Number(seconds) * SECOND : undefined;
}

/** The variables that a provider in the settings names, its key first. */
function providerAccess(env: Variables, provider: Fields | undefined): Access {
  const key = textAt(provider, "env_key");
  if (key && !env[key]) {
    return {
      mistake: {
        problem: `codex's provider needs ${key}`,
        fix: `set it, and give --pass-env ${key} if it is a forge's token`,
      },
    };
  }
  const names = [
    ...key ? [key] : [],
    ...textsIn(fieldsAt(provider, "env_http_headers")).map(([, name]) => name),
  ];
  return { env: Object.fromEntries(names.filter((name) => env[name]).map((name) => [name, env[name]])) };
}

function readEvent(event: Fields, report: AgentReport): AgentNews {
  const item = fieldsAt(event, "item");
  switch (event.type) {
    case "error":
      return trouble(textAt(event, "message") ?? "Connection error.");
    case "turn.failed":
      report.error = textAt(event, "error.message") ?? "it failed";
      return NO_NEWS;
    case "item.started":
      return progress(textAt(item, "command") && `$ ${item.command}`);
    case "item.completed":
      if (item.type === "error") return { text: textAt(item, "message"), isProgress: false };
      if (item.type === "agent_message") report.answer = textAt(item, "text") ?? report.answer;
      return progress(textAt(item, "text") ?? textAt(item, "aggregated_output") ?? changesOf(item));
    case "item.updated":
    case "turn.completed":
      return progress();
    default:
      return NO_NEWS;
  }
}

const changesOf = (item: Fields): string =>
  listAt(item, "changes").map((change) => `${textAt(change, "kind")} ${textAt(change, "path")}`).join("\n");
