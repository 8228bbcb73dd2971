import { deadRules } from "../../doctor/dead-rules.ts";
import { gather, type Result } from "../../doctor/findings.ts";
import { ok, warn } from "../../forges/doctor/finding.ts";
import { MOST_REPOS } from "../../forges/github/doctor/mod.ts";
import { checkRepository } from "../../forges/github/doctor/repository.ts";
import { condition, effect, listed } from "../../doctor/words.ts";
import { NEEDS_CREDENTIAL } from "../../forges/github/settings.ts";
import type { Policy, Rule } from "../../gate/rule.ts";
import { readRulebook } from "../../service/deployment.ts";
import { UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { hasName, plural } from "../../system/text.ts";
import { unignored } from "../checkout.ts";
import { askUntil, type Dialogue, splitList } from "../dialogue.ts";
import { type EnvFile, SURROUNDINGS } from "../env-file.ts";
import { askHookUrl, hookUrl, saveAppHook, webhookSecret } from "../../forges/github/setup/hooks.ts";
import { RulesFile } from "../rules-file.ts";
import { type Account, askSelf, readSelf, signIn } from "./account.ts";
import { chooseRepositories, type Repositories } from "./repositories.ts";
import { chooseRules, type RuleChoices } from "./rules.ts";
import { HookWriter, plainHttp } from "./webhook.ts";

/** What the command line has answered already. */
interface Choices extends RuleChoices {
  repos?: string[];
  self?: string;
  webhook?: boolean;
  url?: string;
  org?: string;
}

/** `postern init`. It asks only for what is missing, and writes nothing until it has every answer. */
export class Init {
  #choices: Choices;
  #env: EnvFile;
  #dialogue: Dialogue;
  #system: System;

  constructor(choices: Choices, env: EnvFile, dialogue: Dialogue, system: System) {
    this.#choices = choices;
    this.#env = env;
    this.#dialogue = dialogue;
    this.#system = system;
  }

  /** Resolves to the GitHub rules and the repositories, for a first request to be suggested. */
  async run(): Promise<{ rules: Rule[]; repos: string[] }> {
    const [env, dialogue] = [this.#env, this.#dialogue];
    const rules = new RulesFile(env.settings());
    const isNew = !rules.githubRules.length;
    env.remember(SURROUNDINGS);
    const account = await signIn(env, dialogue, this.#system);
    if (account) dialogue.report(ok("github", `signed in as ${account.login}`));
    const repos = await chooseRepositories(this.#choices.repos, account, env, dialogue);
    if (repos.size) this.#keep("POLL_REPOS", [...repos.keys()].join());
    await this.#chooseSelf(account, isNew || env.added.has("GITHUB_PAT"));
    await chooseRules(this.#choices, rules, dialogue);
    const url = await this.#chooseUrl(account, isNew);
    // Before any hook has it: a secret that only GitHub knows is lost.
    const secret = url && webhookSecret(env);

    rules.save();
    for (const rule of rules.added) dialogue.report(ok(rules.source, `${condition(rule)} → ${effect(rule)}`));
    if (!rules.added.length) {
      dialogue.report(ok(rules.source, `keeps its ${plural(rules.rules.length, "rule")}`));
    }
    const added = env.save();
    if (added.length) dialogue.report(ok(env.path, `saved ${added.join(", ")}`));
    this.#report([
      ...deadRules(this.#policy()),
      ...env.overridden([...new Set([...added, ...SURROUNDINGS])]),
      ...unignored(env, [".env", ".postern"]),
    ]);
    if (account) await this.#tryRepositories(account, repos);
    else dialogue.report(warn("github", "there is no credential yet", `Set ${NEEDS_CREDENTIAL}`));
    if (secret) await this.#makeHooks(account!, repos, url, secret);
    return { rules: rules.githubRules, repos: [...repos.keys()] };
  }

  #policy(): Policy {
    return readRulebook(this.#env.settings()).policy;
  }

  #report(results: Result[]): void {
    for (const result of results) this.#dialogue.report(result);
  }

  /** Saves a list, or says what the user's own line leaves out. */
  #keep(name: string, value: string): void {
    const own = splitList(this.#env.get(name) ?? value);
    const missing = splitList(value).filter((item) => !hasName(own, item));
    if (!missing.length) return this.#env.add(name, value);
    const message = `${name} stays as you set it, without ${listed(missing)}`;
    this.#dialogue.report(warn(this.#env.path, message, "To change it, edit that line."));
  }

  async #chooseSelf(account: Account | undefined, isNew: boolean): Promise<void> {
    const given = this.#choices.self ?? this.#env.settings().text("POSTERN_SELF");
    const self = this.#choices.self ? await readSelf(this.#choices.self, account) : given ??
      (isNew && account?.api.credential.source === "pat" && await askSelf(account, this.#dialogue));
    if (self) this.#keep("POSTERN_SELF", self);
  }

  async #chooseUrl(account: Account | undefined, isNew: boolean): Promise<string | undefined> {
    const { webhook, url, org } = this.#choices;
    const known = url ?? this.#env.settings().text("POSTERN_WEBHOOK_URL");
    if (!webhook && !url && !org) {
      const offer = isNew && !known && this.#dialogue.ask && account?.api.credential.source === "pat";
      return offer ? await askHookUrl(this.#dialogue) : undefined;
    }
    if (!account) throw new UsageError(`making a webhook takes a credential: set ${NEEDS_CREDENTIAL}`);
    if (org && account.api.credential.source === "app") {
      throw new UsageError("an App has one webhook: leave out --org");
    }
    if (known) return hookUrl(known);
    if (!this.#dialogue.ask) {
      throw new UsageError("--webhook needs --url, the address at which GitHub reaches postern");
    }
    return await askUntil(this.#dialogue, { text: "Public address of postern" }, hookUrl);
  }

  async #tryRepositories({ api, login }: Account, repos: Repositories): Promise<void> {
    const inquiry = { api, login, policy: this.#policy() };
    const checks = [...repos].slice(0, MOST_REPOS).map(([name, repo]) =>
      gather(name, checkRepository(inquiry, name, repo!))
    );
    this.#report((await Promise.all(checks)).flat());
  }

  async #makeHooks({ api }: Account, repos: Repositories, url: string, secret: string): Promise<void> {
    const env = this.#env;
    const results = api.credential.source === "app"
      ? [await saveAppHook(api, { url, secret })]
      : await new HookWriter(api, env, this.#dialogue, this.#system)
        .onRepositories(repos, { url, secret }, this.#choices.org);
    this.#report([...results, ...plainHttp(url)]);
    // While any hook may still be at the former address, that is the one to remember.
    if (results.some(({ level }) => level === "fail")) env.add("POSTERN_WEBHOOK_URL", url);
    else env.replace("POSTERN_WEBHOOK_URL", url);
    env.save();
  }
}
