import { checkAccess } from "../../doctor/agent.ts";
import { deadRules } from "../../doctor/dead-rules.ts";
import { checkSelf } from "../../doctor/people.ts";
import { type CheckedRepo, checkRepository, MOST_REPOS } from "../../doctor/repositories.ts";
import { condition, effect } from "../../doctor/words.ts";
import { type Session, withNextStep } from "../../forges/access.ts";
import { type Finding, gather, note, ok, warn } from "../../forges/doctor/finding.ts";
import type { Policy, Rule } from "../../gate/rule.ts";
import { readRulebook } from "../../service/deployment.ts";
import { UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";
import { hasName, listed, plural } from "../../system/text.ts";
import { type Dialogue, splitList } from "../dialogue.ts";
import type { EnvFile } from "../env-file.ts";
import { askHookUrl, hookUrl, offerHook } from "../hook-url.ts";
import { RulesFile } from "../rules-file.ts";
import { askSelf, type InitContext, readSelf, signIn } from "./account.ts";
import { chooseForge } from "./forge.ts";
import { chooseRepositories, type Watchlist } from "./repositories.ts";
import { chooseRules, type RuleChoices } from "./rules.ts";
import { HookWriter } from "./webhook.ts";

/** What the command line has answered already. */
export interface Choices extends RuleChoices {
  forge?: string;
  repos?: string[];
  self?: string;
  webhook?: boolean;
  url?: string;
  org?: string;
}

/** The forge's rules and repositories, for a first request to be suggested. */
export interface InitResult {
  rules: Rule[];
  repos: string[];
}

/** `postern init`. It asks only for what is missing, and writes nothing until it has every answer. */
export async function init(
  choices: Choices,
  env: EnvFile,
  dialogue: Dialogue,
  system: System,
): Promise<InitResult> {
  const rules = new RulesFile(env.settings());
  const access = await chooseForge(choices.forge, env.settings(), rules, system);
  env.rememberSurroundings(access.setup.surroundings);
  const context = { access, env, dialogue };
  try {
    return await new Init(choices, context, rules, await signIn(context)).run();
  } catch (error) {
    throw withNextStep(error, access.kind.title, access.setup.names.address);
  }
}

class Init {
  #choices: Choices;
  #context: InitContext;
  #rules: RulesFile;
  #session?: Session;
  #forge: string;
  /** Whether the forge had no rule before. */
  #isNew: boolean;

  constructor(choices: Choices, context: InitContext, rules: RulesFile, session?: Session) {
    this.#choices = choices;
    this.#context = context;
    this.#rules = rules;
    this.#session = session;
    this.#forge = context.access.kind.dialect.name;
    this.#isNew = !rules.of(this.#forge).length;
  }

  async run(): Promise<InitResult> {
    const { access: { kind, setup }, env } = this.#context;
    const [session, rules] = [this.#session, this.#rules];
    if (session) this.#report([ok(this.#forge, `signed in as ${session.login}`)]);
    const watchlist = await chooseRepositories(this.#choices.repos, this.#context, session);
    if (watchlist.entries.length) this.#keep(setup.names.repos, watchlist.entries.join());
    await this.#chooseSelf();
    const person = this.#personBehindToken();
    await chooseRules(this.#choices, rules, this.#context, person);
    const url = await this.#chooseUrl();
    // Before any hook has it: a secret that only the forge knows is lost.
    const proof = url ? await session?.account.hooks.secret() : undefined;
    env.addAll(proof?.values ?? {});

    rules.save();
    this.#report(rules.added.map((rule) => ok(rules.source, `${condition(rule)} → ${effect(rule)}`)));
    if (rules.added.some(({ on }) => on.actors)) {
      const message =
        `the agent's pull requests will be ${person}'s own, so ${person} cannot request changes on ` +
        'them. To ask for changes, submit a "Comment" review that has a summary.';
      this.#report([note("reviews", message)]);
    }
    if (!rules.added.length) {
      this.#report([ok(rules.source, `keeps its ${plural(rules.rules.length, "rule")}`)]);
    }
    this.#report(env.save());

    const { policy } = readRulebook(env.settings());
    this.#report(deadRules(policy));
    if (!session) {
      const needs = setup.tokenHelp(setup.siteOf(env.settings()) ?? "");
      this.#report([
        warn(this.#forge, "there is no credential yet", [`Set ${kind.needs}.`, ...needs].join(" ")),
      ]);
    }
    await this.#checkRepositories(policy, watchlist.repos.slice(0, MOST_REPOS));
    if (url && proof) await this.#makeHooks(policy, watchlist, url, proof.secret);
    return { rules: rules.of(this.#forge), repos: watchlist.repos.map(({ name }) => name) };
  }

  #report(findings: Finding[]): void {
    for (const finding of findings) this.#context.dialogue.report(finding);
  }

  async #checkRepositories(policy: Policy, repos: CheckedRepo[]): Promise<void> {
    const findings = await Promise.all(repos.map((one) => gather(one.name, checkRepository(policy, one))));
    this.#report(findings.flat());
    const sound = repos.filter((_, i) => !findings[i].some(({ level }) => level === "fail"));
    this.#report(await gather("agent", checkAccess("agent", sound, false)));
  }

  /** Saves a list, or says what the user's own line leaves out. */
  #keep(name: string, value: string): void {
    const { env } = this.#context;
    const own = splitList(env.get(name) ?? value);
    const missing = splitList(value).filter((item) => !hasName(own, item));
    if (!missing.length) return env.add(name, value);
    const message = `${name} stays as you set it, without ${listed(missing)}`;
    this.#report([warn(env.path, message, "To change it, edit that line.")]);
  }

  async #chooseSelf(): Promise<void> {
    const { self } = this.#choices;
    const chosen = self
      ? await readSelf(self, this.#context, this.#session)
      : this.#context.env.settings().text("POSTERN_SELF") ?? await this.#selfOfNewToken();
    if (chosen) this.#keep("POSTERN_SELF", chosen);
  }

  /** The credential's login, if postern does not take that for the agent. */
  #personBehindToken(): string | undefined {
    const self = this.#context.env.settings().list("POSTERN_SELF");
    if (!self || !this.#session || this.#session.account.hooks.onApp) return undefined;
    const { login } = this.#session;
    // Under FORGEJO_BOT_ID it is only "user 5", which no rule can name.
    return hasName(self, login) || login.includes(" ") ? undefined : login;
  }

  async #selfOfNewToken(): Promise<string | undefined> {
    const { access, env, dialogue } = this.#context;
    const session = this.#session;
    const { token } = access.setup.names;
    if (session?.account.hooks.onApp) return undefined;
    if (!this.#isNew && !env.added.has(token)) return undefined;
    // The token that this one replaces was taken for the agent's, and the agent must not come to trigger itself.
    if (!this.#isNew && session && env.before.text(token)) {
      this.#report(await gather("self", checkSelf(session, access.kind.title, "credential", true)));
      return undefined;
    }
    if (session && dialogue.ask) return await askSelf(this.#context, session);

    const login = session?.login ?? "the token's owner";
    // The setting holds on every forge, and another's agent must not come to trigger itself.
    if (this.#rules.rules.length > this.#rules.of(this.#forge).length) {
      const message =
        `postern takes ${login} for the agent, so ${login}'s own labels and comments start nothing`;
      this.#report([
        warn("self", message, "If that is you, run postern init --self with the agent's logins."),
      ]);
      return undefined;
    }
    const otherwise = `if that is the agent's account, set POSTERN_SELF=${session?.login ?? "ITS-LOGIN"}`;
    this.#report([ok("self", `${login} can start jobs too; ${otherwise}`)]);
    return "none";
  }

  async #chooseUrl(): Promise<string | undefined> {
    const { webhook, url, org } = this.#choices;
    const { access, env, dialogue } = this.#context;
    const hooks = this.#session?.account.hooks;
    const known = url ?? env.settings().text(access.setup.names.hookUrl);
    if (!webhook && !url && !org) {
      const offer = this.#isNew && !known && dialogue.ask && hooks && !hooks.onApp;
      return offer ? await offerHook(dialogue, access) : undefined;
    }
    if (!hooks) throw new UsageError(`making a webhook takes a credential: set ${access.kind.needs}`);
    if (org && hooks.onApp) throw new UsageError("an App has one webhook: leave out --org");
    if (known) return hookUrl(known, access);
    if (dialogue.ask) return await askHookUrl(dialogue, access);
    throw new UsageError(`--webhook needs --url, the address at which ${access.kind.title} reaches postern`);
  }

  async #makeHooks(policy: Policy, watchlist: Watchlist, url: string, secret: string): Promise<void> {
    const { access, env } = this.#context;
    // Afresh, as a hook follows the settings that have just been saved.
    const [{ account }] = await access.signIn(env.settings());
    const writer = new HookWriter(this.#context, await access.hooksFor(account, env.settings()), {
      url,
      secret,
    });
    const findings = await gather("webhook", writer.write(policy, watchlist, this.#choices.org));
    if (url.startsWith("http:")) {
      findings.push(
        warn("webhook", "over http://, others on the way can read your issues", "Use an https:// address."),
      );
    }
    this.#report(findings);
    // While any hook may still be at the former address, that is the one to remember.
    if (findings.some(({ level }) => level === "fail")) env.add(access.setup.names.hookUrl, url);
    else env.replace(access.setup.names.hookUrl, url);
    env.save();
  }
}
