import { EnvFile } from "../../src/setup/env-file.ts";
import { init } from "../../src/setup/init/init.ts";
import { parseEnvText, Settings } from "../../src/config/settings.ts";
import { checkForges } from "../../src/doctor/forge.ts";
import { systemClock } from "../../src/system/clock.ts";
import { silentLog } from "../../src/system/log.ts";
import { GitHub } from "../support/github/mod.ts";

export const problems = (results) =>
  results.filter(({ level }) => level !== "ok").map(({ level, subject, message }) =>
    `${level} ${subject}: ${message}`
  );

/** What `postern doctor` finds on a rig's forges. */
export const findingsOn = ({ plan, system, env }, overrides = {}) =>
  Array.fromAsync(checkForges({ plan, system, settings: new Settings({ ...env, ...overrides }) }));

/** An empty folder, a simulated GitHub that has acme/web, and somebody who sets postern up there. */
export class Desk {
  dir = Deno.makeTempDirSync({ prefix: "postern-" });

  constructor(options) {
    this.github = new GitHub(options);
    this.repo = this.github.createRepo("web", { labels: ["agent"] });
    this.system = { clock: systemClock, log: silentLog, fetch: this.github.fetch };
    this.adminToken = this.github.tokenFor(this.github.admin);
  }

  envFile(environment = {}) {
    const here = { GITHUB_API_URL: this.github.url, PI_TRIGGERS_FILE: `${this.dir}/triggers.json` };
    return new EnvFile(`${this.dir}/.env`, { ...here, ...environment });
  }

  /** With `answers`, somebody is at the terminal, and must be asked exactly that often. */
  async init(choices, environment, answers) {
    const [results, questions] = [[], []];
    const ask = (question) => {
      if (questions.length === answers.length) throw new Error(`no answer for ${JSON.stringify(question)}`);
      return Promise.resolve(answers[questions.push(question) - 1] || (question.otherwise ?? ""));
    };
    const dialogue = { ask: answers && ask, report: (result) => results.push(result) };
    await init(choices, this.envFile(environment), dialogue, this.system);
    if (answers?.length > questions.length) throw new Error(`only ${questions.length} questions`);
    return { results, questions };
  }

  read(name) {
    return Deno.readTextFileSync(`${this.dir}/${name}`);
  }

  write(name, content) {
    Deno.writeFileSync(
      `${this.dir}/${name}`,
      typeof content === "string" ? new TextEncoder().encode(content) : content,
    );
  }

  get files() {
    return [...Deno.readDirSync(this.dir)].map(({ name }) => name).sort();
  }

  get saved() {
    return parseEnvText(this.read(".env"));
  }

  get triggers() {
    return JSON.parse(this.read("triggers.json")).triggers;
  }

  [Symbol.dispose]() {
    Deno.removeSync(this.dir, { recursive: true });
  }
}
