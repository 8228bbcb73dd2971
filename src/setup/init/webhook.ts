import { rulesFor } from "../../doctor/repositories.ts";
import { fail, type Finding, gather, ok, warn } from "../../forges/doctor/finding.ts";
import { deliversTo, judgeHooks, leadsTo } from "../../forges/doctor/hooks.ts";
import { ForgeError } from "../../forges/forge.ts";
import { standsFor, wildcardOwner } from "../../forges/polling/settings.ts";
import type { Hook, HookOwner, Hooks, WantedHook } from "../../forges/setup.ts";
import { type Policy, type Rule, wantedTopics } from "../../gate/rule.ts";
import { hasName, listed } from "../../system/text.ts";
import { askUntil } from "../dialogue.ts";
import { type InitContext, tryToken } from "./account.ts";
import type { Watchlist } from "./repositories.ts";

const SUBJECT = "webhook";

/** A borrowed token reaches the same owner through other `Hooks`. */
type OwnerIn = (hooks: Hooks) => HookOwner;

/** Puts postern's hook on repositories or organisations, as an administrator if the running token is none. */
export class HookWriter {
  #context: InitContext;
  #hooks: Hooks;
  #target: Omit<WantedHook, "events">;
  #mayAsk: boolean;

  constructor(context: InitContext, hooks: Hooks, target: Omit<WantedHook, "events">) {
    this.#context = context;
    this.#hooks = hooks;
    this.#target = target;
    this.#mayAsk = !!context.dialogue.ask;
  }

  /** The App's one hook, or else one on each of some organisations and one on each repository outside them. */
  async *write(policy: Policy, watchlist: Watchlist, org?: string): AsyncGenerator<Finding> {
    const { onApp } = this.#hooks;
    if (onApp) return yield* this.#point(onApp, this.#eventsFor(policy.rules));

    const orgs = await this.#organisations(watchlist, org);
    for (const name of orgs) {
      yield* await gather(SUBJECT, this.#write((hooks) => hooks.onOrganisation(name), policy.rules));
    }
    const repos = [
      ...watchlist.repos.map(({ name, repo }) => [repo.name, name]),
      ...watchlist.more.map((name) => [name]),
    ];
    for (const [name, alias] of repos) {
      if (orgs.some((org) => standsFor(`${org}/*`, name))) continue;
      const rules = rulesFor(policy, this.#context.access.kind.dialect.name, name, alias);
      yield* await gather(SUBJECT, this.#write((hooks) => hooks.onRepository(name), rules));
    }
  }

  /** `given`, those that have postern's hook already, and those that are watched whole and can be given one. */
  async #organisations({ entries, repos }: Watchlist, given?: string): Promise<string[]> {
    const chosen = given ? [given] : [];
    const whole = entries.flatMap((entry) => wildcardOwner(entry) ?? []);
    for (const name of new Set([...repos.flatMap(({ repo }) => repo.orgs.toReversed()), ...whole])) {
      if (chosen.some((org) => standsFor(`${org}/*`, `${name}/`))) continue;
      const owner = this.#hooks.onOrganisation(name);
      const hooks = await owner.list();
      if (hooks && (this.#ours(hooks) || (hasName(whole, name) && !owner.blindSpot))) chosen.push(name);
    }
    return chosen;
  }

  #eventsFor(rules: Rule[]): string[] {
    return [...this.#hooks.eventsFor(wantedTopics(rules, this.#context.access.kind.dialect.name))].sort();
  }

  /** A hook at the address that init last recorded is postern's too, and moves. */
  #ours(hooks: Hook[]): Hook | undefined {
    const former = this.#context.env.get(this.#context.access.setup.names.hookUrl);
    return hooks.find((hook) => deliversTo(hook, this.#target.url)) ??
      hooks.find((hook) => deliversTo(hook, former));
  }

  async *#point(app: HookOwner, events: string[]): AsyncGenerator<Finding> {
    const refusal = await refusalOf(app.save({ ...this.#target, events }));
    if (refusal) return yield fail(SUBJECT, refusal.message, app.byHand?.active ?? "Run this again.");
    yield ok(SUBJECT, `${app.name} now delivers to ${this.#target.url}`);
    yield* judgeHooks(app, await app.list() ?? [], new Set(events));
  }

  async *#write(ownerIn: OwnerIn, rules: Rule[]): AsyncGenerator<Finding> {
    const { kind, setup, route } = this.#context.access;
    const owner = ownerIn(this.#hooks);
    const wanted = { ...this.#target, events: this.#eventsFor(rules) };
    if (!wanted.events.length) return;
    const hooks = await owner.list();
    const existing = hooks && this.#ours(hooks);
    const refusal = hooks && await refusalOf(owner.save(wanted, existing));
    if (refusal?.status === 400 || refusal?.status === 422) {
      return yield fail(SUBJECT, refusal.message, `Give an address that ${kind.title} can reach.`);
    }
    if (!hooks || refusal) {
      if (await this.#borrowToken(owner)) return yield* this.#write(ownerIn, rules);
      const fix = `Run it again with ${setup.names.adminToken} set to ${owner.takes}. That is not saved.`;
      return yield fail(SUBJECT, `the token may not manage ${owner.name}'s hooks`, fix);
    }

    yield ok(
      SUBJECT,
      `${existing ? "updated" : "created"} on ${owner.name}: ${listed(wanted.events)} to ${wanted.url}`,
    );
    if (owner.blindSpot && !existing) {
      const message = `${owner.name} may have another hook for postern, as ${owner.blindSpot}`;
      yield warn(SUBJECT, message, "Look in its settings, where this new one does not show.");
    }
    for (const other of hooks.filter((hook) => hook !== existing && leadsTo(route, hook.url))) {
      const message = `${owner.name} has another hook for postern, to ${URL.parse(other.url)?.host}`;
      yield warn(SUBJECT, message, "If that address is no longer in use, delete the hook.");
    }
  }

  async #borrowToken({ name, takes }: HookOwner): Promise<boolean> {
    if (!this.#mayAsk) return false;
    const help = [
      `This token may not manage ${name}'s hooks. That takes ${takes}.`,
      "It is used once and not saved. Press Enter to skip.",
    ];
    const question = { text: "Administrator's token", help, secret: true };
    const admin = await askUntil(
      this.#context.dialogue,
      question,
      (answer) => answer ? tryToken(answer, this.#context) : undefined,
    );
    if (admin) this.#hooks = admin.account.hooks;
    else this.#mayAsk = false;
    return !!admin;
  }
}

/** What the forge said against a write. An outage is thrown. */
async function refusalOf(write: Promise<void>): Promise<ForgeError | undefined> {
  try {
    await write;
  } catch (error) {
    if (error instanceof ForgeError && error.status && error.status < 500) return error;
    throw error;
  }
}
