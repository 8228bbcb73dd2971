// What someone has set up who uses an agent with a model of their own.
import { dirname, join } from "node:path";
import { BIN } from "./install.ts";

export const KEY = "dummy-key-for-a-loopback-model";
/** In dollars for a million tokens. */
const cost = { input: 3, output: 15 };

type Setup = { env: Record<string, string>; files?: Record<string, string> };

const SETUPS: Record<string, (url: string) => Setup> = {
  claude: (url) => ({ env: { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url } }),
  codex: (url) => ({
    env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` },
    files: { ".codex/config.toml": `model = "small"\nchatgpt_base_url = "${url}"\n` },
  }),
  pi: (url) => ({
    env: { LOCAL_KEY: KEY },
    files: {
      ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "local", defaultModel: "small" }),
      ".pi/agent/models.json": JSON.stringify({
        providers: {
          local: {
            baseUrl: `${url}/v1`,
            api: "openai-completions",
            apiKey: "$LOCAL_KEY",
            models: ["small", "large"].map((id) => ({ id, cost: { ...cost, cacheRead: 0, cacheWrite: 0 } })),
          },
        },
      }),
    },
  }),
  opencode: (url) => ({
    env: { LOCAL_KEY: KEY },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "local/small",
        provider: {
          local: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: "{env:LOCAL_KEY}" },
            models: { small: { cost }, large: { cost } },
          },
        },
      }),
    },
  }),
};

/** Makes the folder `home`, and gives the worker's environment. */
export function setUpOperator(agent: string, home: string, modelUrl: string): Record<string, string> {
  Deno.mkdirSync(home, { recursive: true });
  const { env, files = {} } = SETUPS[agent](modelUrl);
  for (const [path, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(join(home, path)), { recursive: true });
    Deno.writeTextFileSync(join(home, path), text);
  }
  return { ...env, HOME: home, PATH: `${BIN}:${Deno.env.get("PATH")}` };
}
