// Keeps .env.example, --help and the manual in step with the code.
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { COMMANDS } from "../../src/cli/commands.ts";
import { commandHelp, generalHelp } from "../../src/cli/help.ts";
import { WORK } from "../../src/cli/work/options.ts";
import { parseRules } from "../../src/config/rules.ts";
import { parseEnvText, Settings } from "../../src/config/settings.ts";
import { readDashboardSettings } from "../../src/dashboard/settings.ts";
import { FORGE_KINDS } from "../../src/forges/registry.ts";
import { HOLDS } from "../../src/gate/reasons.ts";
import { OUTCOMES } from "../../src/history/decision.ts";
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
const source = files("src/**/*.ts").map(read).join();
const inSource = found(source, new RegExp(`"${SETTING}"`, "g"))
  // postern-work sets this for its programs.
  .filter((name) => name !== "POSTERN_RUN");
const configuration = read("docs/reference/configuration.md");
const MANUAL = ["README.md", ...files("docs/**/*.md")];
const PAGES = [...MANUAL, "CHANGELOG.md"];
const manual = MANUAL.map(read).join("\n");
const linksOf = (page) => found(read(page), /\]\((?!https?:)([^)]+)\)/g);
const missingFrom = (page, names) => names.filter((name) => !read(page).includes(`\`${name}\``));

Deno.test(".env.example and the reference have exactly the settings that the code reads", () => {
  ok(inSource.length > 30);
  equal(found(read(".env.example"), /^#?([A-Z_]+)=/gm), inSource);
  const pages = ["configuration", "gitlab", "forgejo", "azure"].map((name) =>
    read(`docs/reference/${name}.md`)
  );
  equal(found(pages.join(), new RegExp(`\`${SETTING}\``, "g")), inSource);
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

Deno.test("the page on postern-work has exactly its options, with their defaults", () => {
  const rows = read("docs/how-to/run-jobs.md").matchAll(/^\| `--([\w-]+)(?: \w+)?` +\| `?([^`|]*)/gm);
  const stated = new Map([...rows].map(([, flag, value]) => [flag, value.trim()]));
  equal([...stated.keys()], Object.keys(WORK.flags));
  for (const [flag, { help }] of Object.entries(WORK.flags)) {
    if (help.includes("(default: ")) ok(help.endsWith(`(default: ${stated.get(flag)})`), flag);
  }
});

Deno.test("every command line in the manual has only options that exist", () => {
  const lines = [...manual.matchAll(/(?:^|[` ])postern[ -]((?:[^`#|\n](?!-- ))+)/gm)].map(([, line]) => line);
  const syntaxes = [...COMMANDS, { ...WORK, name: "work" }];
  const unknown = lines.flatMap((line) => {
    const flags = syntaxes.find(({ name }) => line.startsWith(`${name} `))?.flags;
    return flags ? found(line, / --([\w-]+)/g).filter((flag) => !flags[flag]).map(() => line) : [];
  });
  ok(lines.length > 50);
  equal(unknown, []);
});

Deno.test("the manual has every reason for a hold, problem, outcome and log event", () => {
  equal(missingFrom("docs/how-to/release-held-events.md", Object.keys(HOLDS)), []);
  const events = found(source, /log\.(?:info|warn)\(\s*"(\w+)"/g);
  const problems = found(files("src/reports/problems/*.ts").map(read).join(), /code: "([\w-]+)"/g);
  ok(events.length > 30 && problems.length > 15);
  equal(missingFrom("docs/reference/reports.md", [...problems, ...OUTCOMES, ...events]), []);
});

Deno.test("the README links to every page", () => {
  const linked = linksOf("README.md").map((link) => link.split("#")[0]);
  equal(files("docs/**/*.md").filter((page) => !linked.includes(page)), []);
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
    linksOf(page).filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !files(target).length || (anchor && !anchorsOf(target).includes(anchor));
    }).map((link) => `${page}: ${link}`)
  );
  equal(broken, []);
});
