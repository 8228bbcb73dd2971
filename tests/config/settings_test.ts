import { parseEnvText, Settings } from "../../src/config/settings.ts";
import { readPlan } from "../../src/service/plan.ts";
import { systemClock } from "../../src/system/clock.ts";
import { silentLog } from "../../src/system/log.ts";
import { doesNotMatch, equal, match } from "../support/assert.ts";
import { GitHub } from "../support/github/mod.ts";
import { TRIGGERS } from "../support/site.ts";

const BASE = {
  POSTERN_TRIGGERS: JSON.stringify({ triggers: TRIGGERS }),
  GITHUB_API_URL: "http://127.0.0.1:0",
  GITHUB_PAT: "the-token",
  POLL_REPOS: "acme/web",
  WEBHOOK_SECRET: "the-secret",
};
const APP = { GITHUB_PAT: "", GITHUB_APP_ID: "1", GITHUB_APP_INSTALLATION_ID: "2" };

function read(values, mode = "run") {
  const settings = new Settings({ ...BASE, ...values });
  const plan = readPlan(mode, settings, { clock: systemClock, log: silentLog, fetch });
  try {
    settings.check();
    return { ...plan, faults: [] };
  } catch ({ faults }) {
    return { faults };
  }
}

Deno.test("a bad setting is named, with what was expected", () => {
  for (
    const [values, expected] of [
      ...["0", "-5", "1.5", "1m", "007"].map((
        text,
      ) => [{ POLL_INTERVAL_SECONDS: text }, /^POLL_INTERVAL_SECONDS: expected a whole/]),
      [{ RECEIVER_PORT: "70000" }, /^RECEIVER_PORT: expected a whole number from 1 to 65535, got "70000"/],
      [{ RECEIVER_IDENTITY_RETRY_SECONDS: "soon" }, /^RECEIVER_IDENTITY_RETRY_SECONDS/],
      [{ POLL_REPOS: "acme/web,acme" }, /^POLL_REPOS: expected owner\/name or owner\/\*, got "acme"/],
      [{ POLL_REPOS: "acme/.." }, /^POLL_REPOS: expected owner\/name/],
      [{ POLL_REPOS: " , " }, /^POLL_REPOS: .*empty list/],
      [{ POLL_REPOS: "" }, /^nothing to poll: set POLL_REPOS=/],
      [{ GITHUB_PAT: " " }, /^no credential for github: set GITHUB_PAT/],
      [{ GITHUB_AUTH_SOURCE: "oauth" }, /^GITHUB_AUTH_SOURCE: expected one of pat, app, gh/],
      [{ GITHUB_AUTH_SOURCE: "gh" }, /GH_TOKEN=\$\(gh auth token\)/],
      [{ GITHUB_PAT_VAR: "MY_TOKEN" }, /^GITHUB_PAT_VAR/],
      [{ GITHUB_GRAPHQL_URL: "http://127.0.0.2:0/graphql" }, /^GITHUB_GRAPHQL_URL: expected the same origin/],
      [APP, /exactly one of it and GITHUB_APP_PRIVATE_KEY/],
      [{ ...APP, GITHUB_APP_PRIVATE_KEY_PATH: "missing.pem" }, /missing.pem does not exist/],
    ]
  ) {
    const { faults } = read(values);
    equal(faults.length, 1, JSON.stringify([values, faults]));
    match(faults[0], expected);
  }
});

Deno.test("all faults come at once, and none repeats a secret", () => {
  const { faults } = read({
    GITHUB_PAT: "hunter2 hunter2",
    GITHUB_API_URL: "http://me:hunter2@127.0.0.1:0",
    VALKEY_URL: "redis://:hunter2#@127.0.0.1:0",
    POSTERN_TRIGGERS: "{",
  });
  equal(faults.map((fault) => fault.split(":")[0]), [
    "POSTERN_TRIGGERS",
    "GITHUB_PAT",
    "GITHUB_API_URL",
    "VALKEY_URL",
  ]);
  doesNotMatch([...faults, ...read({ ...APP, GITHUB_APP_PRIVATE_KEY: "hunter2" }).faults].join(), /hunter2/);
});

Deno.test("a command checks only the settings that it uses", () => {
  equal(read({ RECEIVER_PORT: "x", WEBHOOK_SECRET: " " }, "poll").faults, []);
  equal(read({ POLL_REPOS: "x", POLL_INTERVAL_SECONDS: "x" }, "serve").faults, []);
  match(read({ WEBHOOK_SECRET: " " }, "serve").faults[0], /^WEBHOOK_SECRET/);
});

Deno.test("short waits are raised to their floors, and repeated repositories dropped", () => {
  const plan = read({
    POLL_INTERVAL_SECONDS: "1",
    RECEIVER_IDENTITY_RETRY_SECONDS: "1",
    POLL_REPOS: "a/b, A/B,c/d,",
  });
  equal([plan.connections[0].polling.repos, plan.pollInterval, plan.identityPatience], [
    ["a/b", "c/d"],
    30_000,
    60_000,
  ]);
});

Deno.test("the credential is implied by whichever setting holds one", () => {
  const used = (values) => read({ GITHUB_PAT: "", ...values }).connections[0].api.credential;
  equal(used({ GITHUB_PAT: " a ", GH_TOKEN: "b" }).token, "a");
  equal(used({ GH_TOKEN: "b", GITHUB_TOKEN: "c" }).token, "b");
  equal(used({ GITHUB_TOKEN: "c" }).token, "c");
  equal(used({ GITHUB_PAT_VAR: "MINE", MINE: "d", GITHUB_PAT: "a" }).token, "d");
  const key = new GitHub({ app: true }).app.privateKey.replaceAll("\n", "\\n");
  equal(used({ ...APP, GITHUB_APP_PRIVATE_KEY: key, GH_TOKEN: "b" }).source, "app");
});

Deno.test("a secret keeps its spaces, and loses the line break that it was saved with", () => {
  const saved = [" a b ", " a b \n", " a b \r\n", " a b \r", " a b \n\n"];
  equal(new Set(saved.map((text) => new Settings({ S: text }).secret("S"))), new Set([" a b "]));
  equal(new Settings({ S: "\r\n" }).secret("S"), undefined);
});

Deno.test("settings are read as other programs and editors leave them", () => {
  for (const eol of ["\n", "\r\n", "\r"]) {
    equal(parseEnvText(`# note${eol}A=1${eol}B="2"${eol}`), { A: "1", B: "2" });
  }
  const settings = new Settings({ T: '"abc"\r', N: "'30'", L: "a/b\nc/d,\r\n", E: '""', S: '"as it is"' });
  equal([
    settings.token("T"),
    settings.integer("N", 1),
    settings.list("L"),
    settings.text("E"),
    settings.secret("S"),
  ], [
    "abc",
    30,
    ["a/b", "c/d"],
    undefined,
    '"as it is"',
  ]);
});
