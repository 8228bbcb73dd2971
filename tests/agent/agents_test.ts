// How each agent is found and set up. `deno task agents` runs the real ones.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { findAgent } from "../../src/agent/agents/mod.ts";
import { UsageError } from "../../src/system/errors.ts";

const KNOWN = ["claude", "codex", "pi", "opencode"];
const KEY = "dummy-key-0123456789";
const [PAST, FUTURE] = [Date.UTC(2001, 0), Date.UTC(2201, 0)];
const jwt = (expires) => `e30.${btoa(JSON.stringify({ exp: expires / 1000 }))}.c2ln`;

/** An operator's home, in whose `tools` each known agent is a script. */
function operator(files = {}, variables = {}) {
  const root = Deno.realPathSync(Deno.makeTempDirSync());
  const home = join(root, "operator");
  const write = (path, content) => {
    Deno.mkdirSync(dirname(join(home, path)), { recursive: true });
    const text = typeof content === "string" ? content : JSON.stringify(content);
    Deno.writeTextFileSync(join(home, path), text, { mode: 0o755 });
  };
  for (const name of KNOWN) write(`tools/${name}`, "#!/bin/sh\n");
  for (const [path, content] of Object.entries(files)) write(path, content);
  const env = { HOME: home, PATH: `${home}/tools:/usr/bin:/bin`, ...variables };
  const find = (name, args = [], passed = []) => findAgent(name, args, { env, passed });
  return {
    home,
    env,
    write,
    find,
    async prepare(name, { args = [], passed = [], limits = {}, isSandboxed = true } = {}) {
      const scratch = Deno.makeTempDirSync({ dir: root });
      const run = await find(name, args, passed).prepare({ home: scratch, limits, isSandboxed });
      const files = Object.fromEntries(
        filesIn(scratch).map((path) => [path, Deno.readTextFileSync(join(scratch, path))]),
      );
      return { ...run, files, everything: JSON.stringify([run.command, run.env, files]) };
    },
    [Symbol.dispose]: () => Deno.removeSync(root, { recursive: true }),
  };
}

const filesIn = (folder, path = "") =>
  [...Deno.readDirSync(join(folder, path))].flatMap(({ name, isDirectory }) =>
    isDirectory ? filesIn(folder, join(path, name)) : [join(path, name)]
  );

const refuses = (action, words) =>
  assert.throws(
    action,
    (error) => error instanceof UsageError && assert.match(error.message, words) === undefined,
  );

Deno.test("a missing program is named, with how to install it", () => {
  using own = operator({}, { PATH: "/nowhere" });
  refuses(() => own.find("codex"), /no program "codex" on PATH: .*npm install -g @openai\/codex/);
  refuses(() => own.find("./no-such-agent"), /no program "\.\/no-such-agent"/);
  Deno.chmodSync(`${own.home}/tools/pi`, 0o644);
  refuses(() => own.find(`${own.home}/tools/pi`), /is not executable: run chmod/);
});

Deno.test("a missing interpreter, and a version manager's shim, are named", () => {
  using own = operator({ "tools/mine": "#!/usr/bin/env -S nothing --flag\n", "shims/mine": "#!/bin/sh\n" });
  refuses(() => own.find("mine"), /no program "nothing" on PATH/);
  refuses(() => own.find(`${own.home}/shims/mine`), /shim/);
});

Deno.test("a missing key is named at start, also when the agent is given by its path", () => {
  using own = operator({}, { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" });
  for (const name of KNOWN) {
    refuses(() => own.find(name), new RegExp(`^${name} has no key.*_API_KEY`));
    refuses(() => own.find(`${own.home}/tools/${name}`), /has no key/);
  }
});

Deno.test("any other program gets only the basic variables and those passed", async () => {
  const variables = { LANG: "C.UTF-8", ANTHROPIC_API_KEY: KEY, MY_TOKEN: "dummy-token", STAGE: "production" };
  using own = operator({ "tools/mine": "#!/bin/sh\n" }, variables);
  own.env.PATH = `.:node_modules/.bin::${own.home}/tools`;
  const run = await own.prepare("mine", { args: ["-v"], passed: ["MY_TOKEN", "STAGE"] });
  assert.deepEqual(run.command, [`${own.home}/tools/mine`, "-v"]);
  assert.deepEqual(Object.keys(run.env).sort(), ["HOME", "LANG", "MY_TOKEN", "PATH", "STAGE"]);
  assert.equal(run.env.PATH, `${own.home}/tools`);
  assert.notEqual(run.env.HOME, own.home);
  assert.deepEqual([run.hosts, run.secrets], [[], ["dummy-token"]]);
  assert.deepEqual(own.find("mine").cannotEnforce({ model: "m", maxCostUsd: 1 }), ["model", "maxCostUsd"]);
});

Deno.test("a password in a passed URL is a secret as it is written, and decoded", async () => {
  const variables = {
    DATABASE: "postgres://me:dummy%20password@db/app",
    CACHE: "redis://:dummy@password@db",
  };
  using own = operator({ "tools/mine": "#!/bin/sh\n" }, variables);
  const run = await own.prepare("mine", { passed: ["DATABASE", "CACHE"] });
  assert.deepEqual(run.secrets, ["dummy%20password", "dummy password", "dummy@password"]);
});

Deno.test("a script among the arguments is the operator's, and can be read", async () => {
  using own = operator({ "agent.sh": "", ".env": "" });
  const run = await own.prepare("sh", {
    args: ["./deno.json", `${own.home}/agent.sh`, `${own.home}/.env`, "./x"],
  });
  assert.deepEqual(run.command.slice(1, 2), [Deno.realPathSync("deno.json")]);
  assert.deepEqual(run.readable.filter((path) => path.startsWith(own.home)), [`${own.home}/agent.sh`]);
  assert.equal(run.command.at(-1), "./x");
});

Deno.test("an agent under nvm can read its packages and its Node, and not Node's settings", async () => {
  const prefix = ".nvm/versions/node/v24";
  const script = `${prefix}/lib/node_modules/mine/cli.js`;
  using own = operator({
    [`${prefix}/bin/node`]: "",
    [`${prefix}/etc/npmrc`]: "",
    [script]: "#!/usr/bin/env node\n",
  });
  Deno.symlinkSync(join(own.home, script), join(own.home, prefix, "bin/mine"));
  own.env.PATH = join(own.home, prefix, "bin");
  const { command, readable } = await own.prepare("mine");
  const canRead = (path) => readable.some((given) => `${join(own.home, path)}/`.startsWith(`${given}/`));
  assert.deepEqual(command, [join(own.home, script)]);
  assert.ok([script, `${prefix}/bin/node`, `${prefix}/lib/node_modules/other`].every(canRead));
  assert.ok(!canRead(`${prefix}/etc/npmrc`));
});

Deno.test("a program in a wide folder can read only itself", async () => {
  const programs = ["mine", "bin/mine", ".local/bin/mine", "project/mine"];
  const others = ["package.json", "lib/x", ".local/lib/x", "project/package.json", "project/.env"];
  using own = operator(Object.fromEntries([...programs, ...others].map((path) => [path, "\x7fELF"])));
  for (const path of programs.map((path) => join(own.home, path))) {
    assert.deepEqual((await own.prepare(path)).readable, [path]);
  }
});

const OLLAMA = "http://127.0.0.1:11434/v1";
const HOSTS = [
  ["claude", {}, { ANTHROPIC_API_KEY: KEY }, ["api.anthropic.com:443"]],
  ["claude", {}, { ANTHROPIC_AUTH_TOKEN: KEY, ANTHROPIC_BASE_URL: "http://[::1]:4000/" }, ["[::1]:4000"]],
  [
    "claude",
    {
      ".claude/settings.json": {
        env: { ANTHROPIC_BASE_URL: "https://gate.example:8443", ANTHROPIC_API_KEY: KEY },
      },
    },
    {},
    ["gate.example:8443"],
  ],
  ["claude", { ".claude.json": { primaryApiKey: KEY } }, {}, ["api.anthropic.com:443"]],
  ["claude", {}, { CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "eu-west-1", AWS_BEARER_TOKEN_BEDROCK: KEY }, [
    "bedrock-runtime.eu-west-1.amazonaws.com:443",
  ]],
  ["codex", {}, { OPENAI_API_KEY: KEY }, ["api.openai.com:443"]],
  ["codex", { ".codex/auth.json": { OPENAI_API_KEY: KEY } }, { OPENAI_BASE_URL: OLLAMA }, [
    "127.0.0.1:11434",
  ]],
  [
    "codex",
    {
      ".codex/config.toml":
        `\ufeffmodel_provider = "own"\r\n[model_providers.own]\r\nbase_url = "${OLLAMA}"\r\nenv_key = "OWN"\r\n`,
    },
    { OWN: KEY },
    ["127.0.0.1:11434"],
  ],
  ["pi", {}, { GROQ_API_KEY: KEY }, ["api.groq.com:443"]],
  ["pi", { ".pi/agent/auth.json": { xai: { type: "api_key", key: KEY } } }, {}, ["api.x.ai:443"]],
  ["pi", { ".pi/agent/models.json": { providers: { own: { baseUrl: OLLAMA, apiKey: "OWN" } } } }, {
    OWN: KEY,
  }, [
    "127.0.0.1:11434",
  ]],
  ...["$OWN", "${OWN}"].map((key) => [
    "pi",
    { ".pi/agent/auth.json": { xai: { type: "api_key", key } } },
    { OWN: KEY },
    ["api.x.ai:443"],
  ]),
  ["opencode", {}, { OPENROUTER_API_KEY: KEY }, ["openrouter.ai:443"]],
  ["opencode", {}, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: OLLAMA }, ["127.0.0.1:11434"]],
  [
    "opencode",
    {
      "key": `${KEY}\n`,
      ".config/opencode/opencode.jsonc":
        `{ // mine\n"provider": { "own": { "options": { "baseURL": "{env:URL}", "apiKey": "{file:~/key}" }, } } }`,
    },
    { URL: OLLAMA },
    ["127.0.0.1:11434"],
  ],
];

Deno.test("each agent gets its key, which is known as a secret, and reaches that model's host", async () => {
  for (const [name, files, variables, hosts] of HOSTS) {
    using own = operator(files, variables);
    const run = await own.prepare(name);
    assert.deepEqual([name, run.hosts, run.secrets], [name, hosts, [KEY]]);
    assert.ok(run.everything.includes(KEY));
  }
});

Deno.test("an agent with a chosen provider gets no other provider's key or host", async () => {
  using own = operator({
    ".pi/agent/settings.json": { defaultProvider: "groq" },
    ".config/opencode/opencode.json": { model: "groq/small" },
  }, { GROQ_API_KEY: KEY, OPENAI_API_KEY: "dummy-other-key" });
  for (const name of ["pi", "opencode"]) {
    const usual = await own.prepare(name);
    assert.deepEqual(usual.hosts, ["api.groq.com:443"]);
    assert.ok(!usual.everything.includes("dummy-other-key"));
    const other = await own.prepare(name, { limits: { provider: "openai", model: "large" } });
    assert.deepEqual([other.hosts, other.secrets], [["api.openai.com:443"], ["dummy-other-key"]]);
  }
});

Deno.test("hooks, servers and plugins in the operator's settings are left behind", async () => {
  using own = operator({
    ".claude/settings.json": { model: "kept", hooks: "left", apiKeyHelper: "left", env: { OTHER: "left" } },
    ".codex/config.toml": 'model = "kept"\nnotify = ["left"]\n[mcp_servers.left]\ncommand = "left"',
    ".pi/agent/settings.json": { defaultModel: "kept", packages: ["left"] },
    ".config/opencode/opencode.json": { model: "openai/kept", plugin: ["left"], mcp: { left: {} } },
  }, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, OTHER: "left" });
  for (const name of KNOWN) {
    const { everything } = await own.prepare(name);
    assert.ok(everything.includes("kept") && !everything.includes("left"), everything);
  }
});

Deno.test("opencode starts with the checkout's settings read-only, if it would add $schema to them", async () => {
  using own = operator({
    "tools/opencode": "#!/bin/sh\necho $1",
    "checkout/opencode.json": {},
    "checkout/opencode.jsonc": { $schema: "x" },
    "elsewhere/opencode.json": {},
  }, { OPENAI_API_KEY: KEY });
  const cwd = join(own.home, "checkout");
  Deno.symlinkSync("../elsewhere", join(cwd, ".opencode"));
  const { command: [program, ...args], env } = await own.prepare("opencode");
  const { stdout } = await new Deno.Command(program, { args, env, cwd, clearEnv: true }).output();
  const isWritable = (path) => (Deno.statSync(join(cwd, path)).mode & 0o222) > 0;
  assert.equal(new TextDecoder().decode(stdout), "run\n");
  assert.deepEqual(["opencode.json", "opencode.jsonc", ".opencode/opencode.json"].map(isWritable), [
    false,
    true,
    true,
  ]);
});

Deno.test("an agent's settings cannot bring in a forge's token", async () => {
  using own = operator({
    ".codex/config.toml": 'model_provider = "gh"\n[model_providers.gh]\nenv_key = "GITHUB_TOKEN"',
    ".pi/agent/models.json": { providers: { gh: { apiKey: "$GITHUB_TOKEN" } } },
    ".config/opencode/opencode.json": { provider: { gh: { options: { apiKey: "{env:GITHUB_TOKEN}" } } } },
    ".local/share/opencode/auth.json": { "github-copilot": { type: "oauth", access: "dummy-forge-token" } },
  }, { GITHUB_TOKEN: "dummy-forge-token" });
  refuses(() => own.find("codex"), /needs GITHUB_TOKEN/);
  for (const name of ["pi", "opencode"]) {
    assert.doesNotMatch((await own.prepare(name)).everything, /forge-token/);
  }
});

const LOGINS = {
  claude: [".claude/.credentials.json", (accessToken, expiresAt) => ({
    claudeAiOauth: { accessToken, expiresAt, refreshToken: "dummy-refresh" },
  })],
  codex: [
    ".codex/auth.json",
    (access_token) => ({ tokens: { access_token, refresh_token: "dummy-refresh" } }),
  ],
  pi: [".pi/agent/auth.json", (access, expires) => ({
    "openai-codex": { type: "oauth", access, expires, refresh: "dummy-refresh" },
  })],
  opencode: [".local/share/opencode/auth.json", (access, expires) => ({
    openai: { type: "oauth", access, expires, refresh: "dummy-refresh" },
  })],
};

for (const [name, [path, login]] of Object.entries(LOGINS)) {
  Deno.test(`${name} gets a subscription's access token while that lasts, and never its refresh token`, async () => {
    using own = operator({ [path]: login(jwt(FUTURE), FUTURE) });
    const agent = own.find(name);
    const run = await own.prepare(name);
    assert.deepEqual(run.secrets, [jwt(FUTURE)]);
    assert.deepEqual(run.hosts, [name === "claude" ? "api.anthropic.com:443" : "chatgpt.com:443"]);
    assert.ok(run.everything.includes(jwt(FUTURE)) && !run.everything.includes("dummy-refresh"));

    own.write(path, login(jwt(PAST), PAST));
    refuses(() => own.find(name), /has expired: use \w+ once/);
    await assert.rejects(agent.prepare({ home: own.home, limits: {}, isSandboxed: true }), /has expired/);
  });
}

Deno.test("broken settings are named, and not quoted", () => {
  using own = operator({
    ".codex/config.toml": `\ntoken = ${KEY}`,
    ".pi/agent/auth.json": `{ "key": ${KEY} }`,
  });
  refuses(() => own.find("codex"), /config\.toml is not valid TOML, at line 2$/);
  refuses(() => own.find("pi"), /auth\.json is not valid JSON, at line 1$/);
  Object.assign(own.env, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: "localhost:4000" });
  refuses(() => own.find("claude"), /must begin with http/);
});

Deno.test("an agent's own sandbox and permissions are off only inside postern's", async () => {
  using own = operator({}, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY });
  const codex = async (isSandboxed) =>
    parseToml((await own.prepare("codex", { isSandboxed })).files[".codex/config.toml"]).sandbox_mode;
  assert.deepEqual([await codex(true), await codex(false)], ["danger-full-access", "workspace-write"]);
  assert.match((await own.prepare("claude")).everything, /skip-permissions/);
  assert.doesNotMatch((await own.prepare("claude", { isSandboxed: false })).everything, /skip-permissions/);
});

Deno.test("a rule's model replaces the one in the arguments, and the lower limit holds", async () => {
  using own = operator({}, { ANTHROPIC_API_KEY: KEY, CODEX_API_KEY: KEY });
  for (const name of KNOWN) {
    const args = ["--model", "anthropic/usual", "--other"];
    assert.match((await own.prepare(name, { args })).command.join(" "), /--model.anthropic\/usual --other$/);
    const { command } = await own.prepare(name, { args, limits: { model: "ruled" } });
    assert.match(command.join(" "), /--model.(anthropic\/)?ruled --other$/);
  }
  const args = ["--max-turns", "3", "--max-budget-usd=9"];
  const { command } = await own.prepare("claude", { args, limits: { maxTurns: 5, maxCostUsd: 2 } });
  assert.deepEqual(command.filter((arg) => arg.startsWith("--max")), ["--max-budget-usd=2", "--max-turns=3"]);
});

Deno.test("each agent says which limits it cannot enforce", () => {
  using own = operator({
    ".pi/agent/models.json": { providers: { own: { baseUrl: OLLAMA, models: [{ id: "m" }] } } },
    ".config/opencode/opencode.json": {
      provider: { own: { options: { baseURL: OLLAMA }, models: { m: {} } } },
    },
  }, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY });
  const all = { model: "m", maxCostUsd: 1, maxTurns: 5 };
  for (
    const [name, limits, expected] of [
      ...KNOWN.map((name) => [name, {}, []]),
      ...KNOWN.map((name) => [name, { provider: "unknown", model: "m" }, ["provider"]]),
      ["claude", { ...all, provider: "anthropic" }, []],
      ["codex", { ...all, provider: "openai" }, ["maxCostUsd", "maxTurns"]],
      ["pi", { ...all, provider: "openai" }, []],
      ["pi", { ...all, provider: "own" }, ["maxCostUsd"]],
      ["pi", { provider: "openai" }, ["provider"]],
      ["opencode", { ...all, provider: "openai" }, ["maxTurns"]],
      ["opencode", { model: "own/m", maxCostUsd: 1 }, ["maxCostUsd"]],
      ["opencode", { model: "m" }, ["model"]],
    ]
  ) assert.deepEqual([name, limits, own.find(name).cannotEnforce(limits)], [name, limits, expected]);
});
