import type { Rulebook } from "../../config/rulebook.ts";
import type { Settings } from "../../config/settings.ts";
import type { Actor, Event } from "../../gate/event.ts";
import type { Confirmation, NotYet } from "../../gate/confirmation.ts";
import type { Policy } from "../../gate/rule.ts";
import type { Clock } from "../../system/clock.ts";
import type { Budget } from "../budget.ts";
import type { PullChecks, PullName } from "../checks.ts";
import type { CodeHost, RepoName } from "../code-host.ts";
import type { CurrentItem, ItemAddress } from "../current-item.ts";
import type { Examination, Finding } from "../doctor/finding.ts";
import type { Feedback } from "../feedback.ts";
import type { Connection, Identity } from "../forge.ts";
import type { Polling } from "../polling/source.ts";
import type { Account } from "../setup.ts";
import { hasWrite, isInTeam } from "./access.ts";
import type { GitHubApi } from "./api.ts";
import { confirm } from "./confirm/mod.ts";
import { identify } from "./identity.ts";
import type { Installations } from "./installations.ts";

/** What all connections to one GitHub have in common. */
export interface Shared {
  rulebook: Rulebook;
  settings: Settings;
  installations: Installations;
  clock: Clock;
  fetch: typeof fetch;
}

/** A personal token, or one installation of an App. */
export class GitHubConnection implements Connection {
  readonly forge = "github";
  readonly id?: string;
  readonly api: GitHubApi;
  readonly budget: Budget;
  readonly polling?: Polling;
  #shared: Shared;
  #feedback?: Promise<Feedback>;

  constructor(api: GitHubApi, shared: Shared, polling?: Polling) {
    this.id = api.connection;
    this.api = api;
    this.budget = api.limits;
    this.polling = polling;
    this.#shared = shared;
  }

  identify(): Promise<Identity> {
    return identify(this.api, this.#shared.settings);
  }

  async hasWrite(event: Event, actor: Actor): Promise<boolean> {
    return await hasWrite(await this.#apiFor(event), event, actor);
  }

  async isInTeam(event: Event, actor: Actor, team: string): Promise<boolean> {
    return await isInTeam(await this.#apiFor(event), event, actor, team);
  }

  async confirm(event: Event, received: number, policy: Policy): Promise<Confirmation | NotYet> {
    const api = await this.#apiFor(event);
    return await confirm(api, event, api.limits.onForge(received), policy);
  }

  feedback(): Promise<Feedback> {
    return this.#feedback ??= import("./feedback.ts").then(({ GitHubFeedback }) =>
      new GitHubFeedback((request) => this.#apiFor(request), this.#shared.clock)
    );
  }

  async codeHost({ name, id }: RepoName): Promise<CodeHost> {
    const api = id ? await this.#apiFor({ repo: { host: this.api.url.hostname, id, name } }) : this.api;
    return new (await import("./code-host/mod.ts")).GitHubCodeHost(api, { name, id });
  }

  async checks(pull: PullName): Promise<PullChecks> {
    return (await import("./checks.ts")).readChecks(await this.#apiFor(pull), this.#shared.fetch, pull);
  }

  async readItem(address: ItemAddress): Promise<CurrentItem | undefined> {
    return (await import("./current-item.ts")).readItem(this.api, (repo) => this.#apiFor({ repo }), address);
  }

  async account(): Promise<Account> {
    return (await import("./setup/account.ts")).accountOf(this.api, this.#shared.settings);
  }

  async *diagnose(examination: Examination): AsyncGenerator<Finding> {
    const { checkGitHub } = await import("./doctor/mod.ts");
    yield* checkGitHub(this, this.#shared.rulebook, examination);
  }

  #apiFor(subject: Pick<Event, "connection" | "repo">): Promise<GitHubApi> {
    return this.#shared.installations.apiFor(this.api, subject);
  }
}
