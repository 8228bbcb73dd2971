import * as v from "valibot";
import type { Rulebook } from "../../config/rulebook.ts";
import type { Actor, Event } from "../../gate/event.ts";
import type { Confirmation } from "../../gate/facts.ts";
import type { Rule } from "../../gate/rule.ts";
import { UsageError } from "../../system/errors.ts";
import type { Budget } from "../budget.ts";
import type { Examination, Finding } from "../doctor/finding.ts";
import { type Connection, ForgeError, type Identity } from "../forge.ts";
import { Id } from "../payload.ts";
import type { Polling } from "../polling/source.ts";
import type { GitHubApi } from "./api.ts";
import { confirmPolled } from "./confirm.ts";
import { nameEvent } from "./name-event.ts";

const Account = v.object({ id: Id, login: v.string() });
const Permission = v.object({ permission: v.string(), user: v.nullish(v.object({ id: Id })) });

/** The labels that a rule looks for on the item, as opposed to the one that an event adds. */
const conditionsOf = (
  { on: { action, any = [], all = [], none = [] } }: Rule,
): string[] => [...all, ...none, ...action?.some((word) => word !== "labeled") ? any : []];

/** The credential's own account. */
export async function identify(api: GitHubApi): Promise<Identity> {
  const { source } = api.credential;
  try {
    const app = source === "app" && await api.json("/app", v.object({ slug: v.string() }), { asApp: true });
    const { id, login } = await api.json(
      app ? `/users/${encodeURIComponent(`${app.slug}[bot]`)}` : "/user",
      Account,
    );
    return { ids: [id], login, source };
  } catch (error) {
    if (!(error instanceof ForgeError) || ![401, 403, 404].includes(error.status!)) throw error;
    const suspects = source === "app" ? "the App's id, private key and installation id" : "the token";
    throw new UsageError(
      `GitHub rejected the credential (${error.message}): check ${suspects} and GITHUB_API_URL`,
    );
  }
}

export class GitHubConnection implements Connection {
  readonly forge = "github";
  readonly api: GitHubApi;
  readonly budget: Budget;
  readonly polling?: Polling;
  #rulebook: Rulebook;

  constructor(api: GitHubApi, rulebook: Rulebook, polling?: Polling) {
    this.api = api;
    this.budget = api.limits;
    this.polling = polling;
    this.#rulebook = rulebook;
  }

  identify(): Promise<Identity> {
    return identify(this.api);
  }

  async *diagnose(examination: Examination): AsyncGenerator<Finding> {
    const { checkGitHub } = await import("./doctor/mod.ts");
    yield* checkGitHub(this, this.#rulebook, examination);
  }

  async hasWrite(event: Event, actor: Actor): Promise<boolean> {
    const paced = event.door === "poll";
    const writes = await this.#permission(event, actor, paced);
    if (writes !== undefined || actor.bot) return writes ?? false;
    // The login is not this account's any more: it has been renamed or deleted since the event.
    const answer = await this.api.send(`/user/${actor.id}`, { paced });
    if (answer.status === 404) return false;
    const renamedWrites = await this.#permission(event, answer.json(Account), paced);
    if (renamedWrites !== undefined) return renamedWrites;
    throw new ForgeError("GitHub's answers disagree on the account's login", "missing");
  }

  confirm(event: Event, received: number): Promise<Confirmation> {
    if (!event.id) return nameEvent(this.api, event, this.api.limits.onForge(received));
    return confirmPolled(this.api, event, this.#rulebook.policy.rules.flatMap(conditionsOf));
  }

  /** `undefined` when the login belongs to nobody, or to somebody else. */
  async #permission({ repo }: Event, { id, login }: Actor, paced: boolean): Promise<boolean | undefined> {
    // By id, since another repository may have taken over the name.
    const path = `/repositories/${repo.id}/collaborators/${encodeURIComponent(login)}/permission`;
    const answer = await this.api.send(path, { paced });
    if (answer.status === 404 && /is not a user/.test(answer.message)) return undefined;
    const { permission, user } = answer.json(Permission);
    if (user?.id !== id) return user || permission !== "none" ? undefined : false;
    return permission === "admin" || permission === "write";
  }
}
