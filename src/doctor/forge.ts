import pLimit from "p-limit";
import type { Settings } from "../config/settings.ts";
import { Access, type Session } from "../forges/access.ts";
import { fail, failures, type Finding, gather, ok, outage, warn } from "../forges/doctor/finding.ts";
import { type Connection, type Forge, nameOf } from "../forges/forge.ts";
import { standsFor } from "../forges/polling/settings.ts";
import type { Polling } from "../forges/polling/source.ts";
import { kindNamed } from "../forges/registry.ts";
import { type Rule, wantedTopics } from "../gate/rule.ts";
import { covers } from "../gate/scope.ts";
import type { Plan } from "../service/plan.ts";
import { UsageError } from "../system/errors.ts";
import type { System } from "../system/system.ts";
import { listed } from "../system/text.ts";
import { checkAccess } from "./agent.ts";
import { checkAppHook, checkHooks } from "./hooks.ts";
import { checkSelf, checkTeams } from "./people.ts";
import {
  type CheckedRepo,
  checkLeftOut,
  checkRepository,
  coverageOf,
  MOST_REPOS,
  polledNames,
  rulesFor,
} from "./repositories.ts";

const REPOS_AT_ONCE = 8;

export interface DoctorContext {
  plan: Plan;
  settings: Settings;
  system: System;
  /** Every repository, however many. */
  all?: boolean;
  /** Whether `postern-work --agent` has been seen on the store. */
  hasAgent?: boolean;
}

export async function* checkForges(context: DoctorContext): AsyncGenerator<Finding> {
  const { plan } = context;
  const served: string[] = [];
  for (const forge of plan.forges) {
    const check = new ForgeCheck(forge, context);
    yield* check.run();
    served.push(...check.served.keys());
  }
  const sought = new Set(plan.connections.flatMap(({ polling }) => polling?.shared && polling.repos || []));
  for (const entry of sought) {
    if (served.some((name) => standsFor(entry, name))) continue;
    yield fail(entry, "no working credential has it", "Check the name, and that one has access to it.");
  }
}

const nothingToPoll = (subject: string, { repos }: Polling): Finding =>
  repos
    ? fail(subject, `the token sees nothing in ${listed(repos)}`, "Check the name, and the token's access.")
    : fail(subject, "the App is installed on no repository", "Choose some in the installation's settings.");

/** Examines one forge: its credentials, then its repositories, then its hooks. */
class ForgeCheck {
  /** The repositories that its credentials answer for, by the names that they are configured under. */
  readonly served = new Map<string, Session>();
  #forge: Forge;
  #context: DoctorContext;
  #rules: Rule[];
  #sessions: Session[] = [];
  #examined: CheckedRepo[] = [];
  /** Those of `#examined` that postern itself can work with. */
  #sound = new Set<string>();

  constructor(forge: Forge, context: DoctorContext) {
    this.#forge = forge;
    this.#context = context;
    this.#rules = context.plan.rulebook.policy.rules.filter(({ dialect }) => dialect.name === forge.name);
  }

  async *run(): AsyncGenerator<Finding> {
    const { name, connections } = this.#forge;
    const { plan: { rulebook, forges }, system } = this.#context;
    for (const connection of connections) yield* this.#checkConnection(connection);
    const access = await Access.to(kindNamed(name), system);
    const [first] = this.#sessions;
    if (!access || !first) return;

    yield* await gather(
      "self",
      checkSelf(first, access.kind.title, rulebook.policy.self, forges.length === 1),
    );
    yield* await gather(name, this.#addUnpolled(access));
    yield* this.#checkRepositories();
    for (const session of this.#sessions) {
      const own = this.#examined.filter((examined) => examined.session === session);
      const rules = own.flatMap((examined) => this.#rulesFor(examined));
      yield* await gather("teams", checkTeams(session.account, rules));
    }
    yield* this.#checkAgentAccess();
    yield* await gather("webhook", this.#checkHooks(access, first));
  }

  #rulesFor({ name, repo }: CheckedRepo): Rule[] {
    return rulesFor(this.#context.plan.rulebook.policy, this.#forge.name, repo.name, name);
  }

  async *#checkConnection(connection: Connection): AsyncGenerator<Finding> {
    const subject = nameOf(connection);
    const { settings, plan: { pollInterval } } = this.#context;
    try {
      const { login } = await connection.identify();
      yield ok(subject, `signed in as ${login}`);
      const { polling } = connection;
      const coverage = polling && await coverageOf(polling);
      const polled = coverage?.polled.map(({ name }) => name) ?? [];
      const own = await Array.fromAsync(
        connection.diagnose({ settings, polled: polled.length, pollInterval }),
      );
      yield* own;
      yield* checkLeftOut(coverage?.leftOut ?? []);
      if (polling && !polling.shared && !polled.length) yield nothingToPoll(subject, polling);
      // Whatever else is wrong would only follow from a credential that cannot work.
      if (!connection.account || own.some((finding) => finding.level === "fail" && !finding.outage)) return;
      const session = { connection, account: await connection.account(), login };
      this.#sessions.push(session);
      for (const name of polled) this.served.set(name, session);
    } catch (error) {
      if (!(error instanceof UsageError)) return yield outage(subject, error);
      yield* failures(subject, error, "Put a working credential in .env or the environment.");
    }
  }

  /** Adds the repositories that only webhooks serve. */
  async *#addUnpolled(access: Access): AsyncGenerator<Finding> {
    const { setup, kind } = access;
    const polling = this.#forge.connections.find((connection) => connection.polling)?.polling;
    const { repos: flagged } = this.#context.plan.rulebook.policy;
    if (polling && (flagged || this.#sessions.length < this.#forge.connections.length)) return;
    if (!polling) {
      const message = `nothing on ${kind.title} is polled, so an event whose webhook is lost starts no job`;
      yield warn("polling", message, `Use postern run, with ${setup.names.repos}=owner/name.`);
      for (const session of this.#sessions) {
        for (const name of await this.#likelyRepos(access, session)) this.served.set(name, session);
      }
    }

    const served = [...this.served.keys()];
    const named = new Set(flagged ?? this.#rules.flatMap(({ on }) => on.repos ?? []));
    const others = [...named].filter((entry) => !served.some((name) => covers([entry], name)));
    for (const name of others.filter((name) => !name.includes("*"))) this.served.set(name, this.#sessions[0]);
    if (!polling || !others.length) return;
    const how = polling.repos ? `Add to ${setup.names.repos}` : "Install the App there";
    yield warn(
      "polling",
      `the rules name ${listed(others)}, which postern does not poll`,
      `${how}, or correct on.repos.`,
    );
  }

  /** Those that `run` would poll, or else a few of the token's. */
  async #likelyRepos(access: Access, { connection, account }: Session): Promise<string[]> {
    const { settings, plan: { rulebook: { policy } } } = this.#context;
    const forRun = settings.with(policy.repos ? { [access.setup.names.repos]: policy.repos.join() } : {});
    const asPolled = forRun.noting(() => access.connect(forRun, { poll: true }))?.find(({ id }) =>
      id === connection.id
    );
    if (asPolled?.polling) return await polledNames(asPolled.polling);
    const sample = await account.someRepositories?.() ?? [];
    return sample.filter((name) => this.#rules.some(({ on }) => covers(on.repos ?? policy.repos, name)));
  }

  async *#checkRepositories(): AsyncGenerator<Finding> {
    const total = this.served.size;
    const chosen = [...this.served].slice(0, this.#context.all ? total : MOST_REPOS);
    const findings = await pLimit(REPOS_AT_ONCE)
      .map(chosen, ([name, session]) => gather(name, this.#checkRepository(name, session)));
    yield* findings.flat();
    if (chosen.length < total) {
      const message = `checked the first ${chosen.length} of ${total} repositories, to save quota`;
      yield warn(this.#forge.name, message, "Run postern doctor --all, or choose some with --repo.");
    }
  }

  async *#checkRepository(name: string, session: Session): AsyncGenerator<Finding> {
    try {
      const examined = { name, session, repo: await session.account.findRepository(name) };
      this.#examined.push(examined);
      const findings = await gather(name, checkRepository(this.#context.plan.rulebook.policy, examined));
      if (!findings.some(({ level }) => level === "fail")) this.#sound.add(name);
      yield* findings;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      // Another forge may have it.
      if (session.connection.polling?.shared) this.served.delete(name);
      else yield* failures(name, error, "Check the name.");
    }
  }

  async *#checkAgentAccess(): AsyncGenerator<Finding> {
    const repos = this.#examined.filter((one) => this.#sound.has(one.name) && this.#rulesFor(one).length)
      .sort((a, b) => a.name.localeCompare(b.name));
    yield* await gather("agent", checkAccess("agent", repos, !!this.#context.hasAgent));
    const followed = repos.filter((one) => this.#rulesFor(one).some(({ run }) => run.untilGreen));
    yield* await gather("checks", checkAccess("checks", followed, true));
  }

  async *#checkHooks(access: Access, { account }: Session): AsyncGenerator<Finding> {
    const { name, receiver } = this.#forge;
    const { settings, plan: { rulebook } } = this.#context;
    if (!receiver) {
      return yield ok("webhook", `none is received from ${access.kind.title}; polling finds every event`);
    }
    const hooks = await access.hooksFor(account, settings);
    if (hooks.onApp) return yield* checkAppHook(hooks.onApp, hooks.eventsFor(rulebook.topics(name)));
    const needs = this.#examined.toSorted((a, b) => a.name.localeCompare(b.name))
      .map((examined) => [examined.repo, wantedTopics(this.#rulesFor(examined), name)] as const);
    yield* checkHooks(access, hooks, new Map(needs), settings.url(access.setup.names.hookUrl));
  }
}
