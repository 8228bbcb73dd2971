import { gather, type Result } from "../../doctor/findings.ts";
import { fail, ok, warn } from "../../forges/doctor/finding.ts";
import { rulesFor } from "../../forges/github/doctor/repository.ts";
import { listed } from "../../doctor/words.ts";
import { ForgeError } from "../../forges/forge.ts";
import type { GitHubApi } from "../../forges/github/api.ts";
import { hookEvents } from "../../forges/github/webhook.ts";
import { wantedTopics } from "../../gate/rule.ts";
import { readRulebook } from "../../service/deployment.ts";
import type { System } from "../../system/system.ts";
import { hasName } from "../../system/text.ts";
import { askUntil, type Dialogue } from "../dialogue.ts";
import type { EnvFile } from "../env-file.ts";
import { adminApi, tokenApi } from "../../forges/github/setup/site.ts";
import {
  deliversTo,
  type Hook,
  type HookOwner,
  listHooks,
  looksLikeOurs,
  orgHooks,
  repoHooks,
  saveHook,
  type Wanted,
} from "../../forges/github/setup/hooks.ts";
import { identified, typedToken } from "./account.ts";
import type { Repositories } from "./repositories.ts";

const SUBJECT = "webhook";

export const plainHttp = (url: string): Result[] =>
  url.startsWith("http:")
    ? [warn(SUBJECT, "over http://, others on the way can read your issues", "Use an https:// address.")]
    : [];

/** Puts postern's hook on repositories or organisations, as an administrator if the running token is none. */
export class HookWriter {
  #api: GitHubApi;
  #env: EnvFile;
  #dialogue: Dialogue;
  #system: System;
  #mayAsk: boolean;

  constructor(api: GitHubApi, env: EnvFile, dialogue: Dialogue, system: System) {
    this.#api = adminApi(env.settings(), system) ?? api;
    this.#env = env;
    this.#dialogue = dialogue;
    this.#system = system;
    this.#mayAsk = !!dialogue.ask;
  }

  /** One hook on `org`, and on any organisation that has postern's already; else one on each repository. */
  async onRepositories(repos: Repositories, target: Omit<Wanted, "events">, org?: string): Promise<Result[]> {
    const { policy } = readRulebook(this.#env.settings());
    const orgs = org ? [org] : [];
    const owners = [...repos.values()].flatMap((repo) =>
      repo!.owner.type === "Organization" ? repo!.owner.login : []
    );
    for (const name of new Set(owners)) {
      if (!hasName(orgs, name) && this.#ours(await listHooks(this.#api, orgHooks(name)), target.url)) {
        orgs.push(name);
      }
    }
    const places = [
      ...orgs.map((name) => ({ owner: orgHooks(name), rules: policy.rules })),
      ...[...repos].filter(([, repo]) => !hasName(orgs, repo!.owner.login)).map(([name, repo]) => (
        { owner: repoHooks(repo!.full_name), rules: rulesFor(policy, name, repo!.full_name) }
      )),
    ];
    const results: Result[] = [];
    for (const { owner, rules } of places) {
      const events = [...hookEvents(wantedTopics(rules, "github"))].sort();
      if (events.length) results.push(...await gather(SUBJECT, this.#write(owner, { ...target, events })));
    }
    return results;
  }

  /** A hook at the address that init last recorded is postern's too, and moves. */
  #ours(hooks: Hook[] | undefined, url: string): Hook | undefined {
    return [url, this.#env.get("POSTERN_WEBHOOK_URL")]
      .map((address) => hooks?.find((hook) => deliversTo(hook, address))).find(Boolean);
  }

  async *#write(owner: HookOwner, wanted: Wanted): AsyncGenerator<Result> {
    const hooks = await listHooks(this.#api, owner);
    const existing = this.#ours(hooks, wanted.url);
    const refusal = hooks && await saveHook(this.#api, owner, wanted, existing).catch((error) => {
      if (error instanceof ForgeError && error.status! < 500) return error;
      throw error;
    });
    if (refusal?.status === 422) {
      return yield fail(SUBJECT, refusal.message, "Give an address that GitHub can reach.");
    }
    if (!hooks || refusal) {
      if (await this.#askForAdmin(owner)) return yield* this.#write(owner, wanted);
      return yield fail(
        SUBJECT,
        `the token may not manage ${owner.name}'s hooks`,
        `Run it again with an administrator's token, which is not saved: GITHUB_ADMIN_TOKEN=$(gh auth token)`,
      );
    }
    const did = existing ? "updated" : "created";
    yield ok(SUBJECT, `${did} on ${owner.name}: ${listed(wanted.events)} to ${wanted.url}`);
    for (const other of hooks.filter((hook) => hook !== existing && looksLikeOurs(hook))) {
      const message = `${owner.name} has another hook for postern, to ${URL.parse(other.config.url)?.host}`;
      yield warn(SUBJECT, message, "If that address is no longer in use, delete the hook.");
    }
  }

  async #askForAdmin({ name }: HookOwner): Promise<boolean> {
    if (!this.#mayAsk) return false;
    const help = [
      `This token may not manage ${name}'s hooks. An administrator's token can, if it may write Webhooks.`,
      "It is used once and not saved. Press Enter to skip.",
    ];
    const api = await askUntil(
      this.#dialogue,
      { text: "Administrator's token", help, secret: true },
      async (answer) =>
        answer
          ? (await identified(tokenApi(this.#env.settings(), typedToken(answer), this.#system))).api
          : undefined,
    );
    this.#api = api ?? this.#api;
    return this.#mayAsk = !!api;
  }
}
