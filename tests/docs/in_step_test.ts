// Keeps .env.example, --help and the manual in step with the code.
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { COMMANDS } from "../../src/cli/commands.ts";
import { commandHelp, generalHelp } from "../../src/cli/help.ts";
import { parseRules } from "../../src/config/rules.ts";
import { parseEnvText, Settings } from "../../src/config/settings.ts";
import { readDashboardSettings } from "../../src/dashboard/settings.ts";
import { FORGE_KINDS } from "../../src/forges/registry.ts";
import { readPlan } from "../../src/service/plan.ts";
import { systemClock } from "../../src/system/clock.ts";
import { silentLog } from "../../src/system/log.ts";
import { equal, ok } from "../support/assert.ts";
import { TRIGGERS } from "../support/site.ts";
import { ROOT } from "../support/stage.ts";

const read = (path) => Deno.readTextFileSync(join(ROOT, path));
const files = (pattern) => globSync(pattern, { cwd: ROOT });
const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match[1]))].sort();

const SETTING = "((?:GH|GITHUB|GITLAB|FORGEJO|AZURE|PI|POLL|POSTERN|RECEIVER|VALKEY|WEBHOOK)_[A-Z_]*[A-Z])";
const inSource = found(files("src/**/*.ts").map(read).join(), new RegExp(`"${SETTING}"`, "g"))
  // postern-work sets this for its programs.
  .filter((name) => name !== "POSTERN_RUN");
const configuration = read("docs/configuration.md");
const PAGES = ["README.md", "CHANGELOG.md", ...files("docs/*.md")];

Deno.test(".env.example and the configuration page have exactly the settings that the code reads", () => {
  ok(inSource.length > 30);
  equal(found(read(".env.example"), /^#?([A-Z_]+)=/gm), inSource);
  equal(found(configuration, new RegExp(`\`${SETTING}\``, "g")), inSource);
});

Deno.test("the defaults in .env.example and on the configuration page are the code's", () => {
  const planFrom = (values) => {
    const given = {
      GITHUB_PAT: "t",
      POLL_REPOS: "a/b",
      WEBHOOK_SECRET: "s",
      POSTERN_TRIGGERS: JSON.stringify({ triggers: TRIGGERS }),
    };
    const settings = new Settings({ ...values, ...given });
    const { rulebook, forges: _, connections: [github], ...plan } = readPlan("run", settings, {
      clock: systemClock,
      log: silentLog,
    });
    settings.check();
    return [plan, rulebook.policy, github.api.url.href, readDashboardSettings(settings)];
  };
  const stated = [...configuration.matchAll(/^\| `([A-Z_]+)` +\| `([^`]+)`/gm)].map((
    [, name, value],
  ) => [name, value]);
  ok(stated.length > 10);
  equal(planFrom(Object.fromEntries(stated)), planFrom({}));
  equal(planFrom(parseEnvText(read(".env.example").replace(/^#(?=[A-Z_]+=)/gm, ""))), planFrom({}));
});

Deno.test("every command and option is in --help and in the manual", () => {
  const manual = PAGES.map(read).join();
  for (const command of COMMANDS) {
    ok(
      generalHelp().includes(`  ${command.name}`) && configuration.includes(`\`postern ${command.name}\``),
      command.name,
    );
    for (const [flag, { setting }] of Object.entries(command.flags)) {
      ok(
        commandHelp(command).includes(`--${flag}`) && manual.includes(`--${flag}`),
        `${command.name} --${flag}`,
      );
      if (setting) ok(inSource.includes(setting), setting);
    }
  }
});

Deno.test("every rules file in the manual is valid", () => {
  const examples = PAGES.flatMap((page) => found(read(page), /^```json\n(\{\s*"triggers"[^]*?)^```/gm));
  ok(examples.length > 1);
  for (const text of examples) {
    ok(parseRules(text, "example", FORGE_KINDS.map((kind) => kind.dialect)).length);
  }
});

Deno.test("every link in the manual leads somewhere", () => {
  const anchorsOf = (page) =>
    found(read(page), /^#+ (.*)/gm).map((heading) =>
      heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-")
    );
  const broken = PAGES.flatMap((page) =>
    found(read(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !files(target).length || (anchor && !anchorsOf(target).includes(anchor));
    }).map((link) => `${page}: ${link}`)
  );
  equal(broken, []);
});
