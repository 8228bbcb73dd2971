// The providers of models, for the agents that can use many: which ones the operator has, and which a job gets.
import type { Mistake } from "../../system/errors.ts";
import type { Variables } from "./environment.ts";
import { amountAt, type Fields, fieldsMatching, isFields, textAt } from "./fields.ts";
import type { PlanInput } from "./known.ts";
import { checkExpiry } from "./settings.ts";

/** The host that each provider has unless the settings give another, and the variables that may hold its key. */
export type Catalogue = Record<string, [host: string, ...keys: string[]]>;

/** Those that pi and opencode call by the same name. */
export const COMMON_PROVIDERS: Catalogue = {
  anthropic: ["api.anthropic.com", "ANTHROPIC_API_KEY"],
  openai: ["api.openai.com", "OPENAI_API_KEY"],
  google: ["generativelanguage.googleapis.com", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
  openrouter: ["openrouter.ai", "OPENROUTER_API_KEY"],
  cerebras: ["api.cerebras.ai", "CEREBRAS_API_KEY"],
  deepseek: ["api.deepseek.com", "DEEPSEEK_API_KEY"],
  groq: ["api.groq.com", "GROQ_API_KEY"],
  minimax: ["api.minimax.io", "MINIMAX_API_KEY"],
  mistral: ["api.mistral.ai", "MISTRAL_API_KEY"],
  moonshotai: ["api.moonshot.ai", "MOONSHOT_API_KEY"],
  opencode: ["opencode.ai", "OPENCODE_API_KEY"],
  "opencode-go": ["opencode.ai", "OPENCODE_API_KEY"],
  xai: ["api.x.ai", "XAI_API_KEY"],
  zai: ["api.z.ai", "ZAI_API_KEY", "ZHIPU_API_KEY"],
};

/** What an agent's own settings say of a provider. */
export interface Configured {
  settings: Fields;
  urls: string[];
  /** Whether the agent knows the price of every model there. */
  isPriced: boolean;
}

export interface Provider extends Partial<Configured> {
  name: string;
  urls: string[];
  env: Variables;
  login?: Fields;
}

/** Its login is a token for GitHub, which no agent gets. */
const COPILOT = /^github-copilot/;

/** Every provider for which the operator has a key, a login or settings. */
export function providersOf(
  catalogue: Catalogue,
  env: Variables,
  logins: Fields,
  configured: Record<string, Configured>,
): Provider[] {
  const names = new Set([catalogue, logins, configured].flatMap(Object.keys));
  return [...names].filter((name) => !COPILOT.test(name)).map((name): Provider => {
    const [host, ...keys] = catalogue[name] ?? [];
    const login = loginOf(logins[name]);
    const urls = configured[name]?.urls.length ? configured[name].urls : host ? [`https://${host}`] : [];
    return {
      ...configured[name],
      name,
      urls,
      login,
      env: fieldsMatching(env, new RegExp(`^(${keys.join("|")})$`)),
    };
  }).filter(({ env, login, settings }) => login || settings || Object.keys(env).length);
}

/** Without its refresh token: see `checkExpiry`. */
function loginOf(saved: unknown): Fields | undefined {
  if (!isFields(saved)) return undefined;
  if (saved.type === "oauth") return { ...saved, refresh: "" };
  return /^api(_key)?$/.test(textAt(saved, "type") ?? "") ? saved : undefined;
}

export interface Choice {
  /** Only the chosen one, if there is one, so that the agent holds no key that it has no use for. */
  providers: Provider[];
  /** Whether a provider was named, and the operator has it. */
  isAvailable: boolean;
  isPriced: boolean;
  mistake?: Mistake;
}

export function choose(
  agent: string,
  all: Provider[],
  name: string | undefined,
  { passed }: PlanInput,
): Choice {
  const expiry = ({ login }: Provider): Mistake | undefined =>
    checkExpiry(agent, amountAt(login, "expires"), "give it a key");
  const named = all.filter((provider) => provider.name === name);
  const candidates = named.length ? named : all;
  const providers = candidates.filter((provider) => !expiry(provider));
  // A provider that the catalogue lacks gets its key by `--pass-env`.
  const hasOwnKey = passed.some((variable) => /_API_KEY$|^(AWS_|HF_TOKEN$|GOOGLE_)/.test(variable));
  const missing = {
    problem: `${agent} has no key or login`,
    fix: `set a provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or log in with ${agent}`,
  };
  return {
    providers,
    isAvailable: named.length > 0 || (name !== undefined && hasOwnKey),
    isPriced: providers.every(({ isPriced }) => isPriced !== false),
    mistake: providers.length ? undefined : candidates.map(expiry)[0] ?? (hasOwnKey ? undefined : missing),
  };
}

/** One field of each provider that has it, by the provider's name. */
export const byName = (providers: Provider[], field: "login" | "settings"): Fields =>
  Object.fromEntries(providers.filter((one) => one[field]).map((one) => [one.name, one[field]]));
