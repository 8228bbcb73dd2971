import * as v from "valibot";
import type { GitHubApi } from "../api.ts";
import { Time } from "../../payload.ts";
import { isDenied, type Repository } from "../setup/site.ts";
import {
  deliversTo,
  type Hook,
  HookConfig,
  type HookOwner,
  listHooks,
  looksLikeOurs,
  orgHooks,
  repoHooks,
} from "../setup/hooks.ts";
import { isoSecond } from "../../../system/clock.ts";
import { plural } from "../../../system/text.ts";
import type { Result } from "../../../doctor/findings.ts";
import { fail, ok, warn } from "../../doctor/finding.ts";
import { listed } from "../../../doctor/words.ts";

const SUBJECT = "webhook";
const REPAIR = "Run postern init --webhook";

// Without their ids, which are too large for a number.
const Deliveries = v.array(
  v.object({ guid: v.string(), status: v.string(), status_code: v.number(), delivered_at: Time }),
);
const App = v.object({ events: v.array(v.string()) });

/** One hook, wherever it is kept. */
interface Examined extends Omit<Hook, "id"> {
  owner: string;
  deliveries: string;
  asApp?: boolean;
}

/** Finds postern's hook for each repository, on it or on its organisation, and examines each hook once. */
export class HookChecks {
  #api: GitHubApi;
  #url?: string;
  #lists = new Map<string, Promise<Hook[] | undefined>>();

  /** `url` is the address that init recorded, if it made the hooks. */
  constructor(api: GitHubApi, url?: string) {
    this.#api = api;
    this.#url = url;
  }

  async *ofRepositories(needs: Map<Repository, Set<string>>): AsyncGenerator<Result> {
    const served = new Map<Hook, { owner: HookOwner; events: Set<string> }>();
    const [hidden, without]: string[][] = [[], []];
    for (const [repo, events] of needs) {
      const owners = [repoHooks(repo.full_name)];
      if (repo.owner.type === "Organization") owners.push(orgHooks(repo.owner.login));
      const found = await this.#find(owners);
      if (typeof found === "string") (found === "hidden" ? hidden : without).push(repo.full_name);
      else {
        const before = served.get(found.hook)?.events ?? new Set<string>();
        served.set(found.hook, { owner: found.owner, events: events.union(before) });
      }
    }
    for (const [hook, { owner, events }] of served) {
      const deliveries = `${owner.path}/${hook.id}/deliveries`;
      yield* this.#examine({ ...hook, owner: owner.name, deliveries }, events, REPAIR);
    }
    if (without.length) {
      yield warn(
        SUBJECT,
        `none for ${listed(without)} among the hooks that the token can see`,
        `${REPAIR} --url https://YOUR-HOST`,
      );
    }
    if (hidden.length) {
      yield warn(
        SUBJECT,
        `not checked for ${listed(hidden)}: only an administrator can see hooks`,
        "Run GITHUB_ADMIN_TOKEN=$(gh auth token) postern doctor",
      );
    }
  }

  async *ofApp(needed: Set<string>): AsyncGenerator<Result> {
    const { events } = await this.#api.json("/app", App, { asApp: true });
    const answer = await this.#api.send("/app/hook/config", { asApp: true });
    const config = isDenied(answer) ? undefined : answer.json(HookConfig);
    if (!config?.url) {
      const fix =
        `Make it active in the App's settings, then run postern init --webhook --url https://YOUR-HOST`;
      return yield warn(SUBJECT, "the App has none", fix);
    }
    const hook = {
      owner: "the App",
      active: true,
      events,
      config,
      deliveries: "/app/hook/deliveries",
      asApp: true,
    };
    yield* this.#examine(hook, needed, "Subscribe under Permissions & events in the App's settings.");
  }

  async #find(owners: HookOwner[]): Promise<{ owner: HookOwner; hook: Hook } | "hidden" | "none"> {
    let seen = false;
    for (const owner of owners) {
      const hooks = await this.#lists.getOrInsertComputed(owner.path, () => listHooks(this.#api, owner));
      const hook = hooks?.find((hook) => this.#url ? deliversTo(hook, this.#url) : looksLikeOurs(hook));
      if (hook) return { owner, hook };
      seen ||= !!hooks;
    }
    return seen ? "none" : "hidden";
  }

  async *#examine(hook: Examined, needed: Set<string>, subscribe: string): AsyncGenerator<Result> {
    const { owner, active, events, config, asApp } = hook;
    const name = `${owner}'s hook`;
    // The address of a hook that somebody made by hand may hold a password or a key.
    const target = URL.parse(config.url)?.host;
    const missing = events.includes("*") ? [] : [...needed.difference(new Set(events))];
    if (!active) return yield fail(SUBJECT, `${name} is switched off`, REPAIR);
    if (!config.secret) return yield fail(SUBJECT, `${name} has no secret, so postern refuses it`, REPAIR);
    if (missing.length) yield fail(SUBJECT, `${name} does not send ${listed(missing)}`, subscribe);
    if (config.insecure_ssl) yield warn(SUBJECT, `${name} does not verify certificates`, REPAIR);

    const recent = await this.#api.json(`${hook.deliveries}?per_page=100`, Deliveries, { asApp });
    // Newest first, so a redelivery stands for the attempts before it.
    const latest = [...Map.groupBy(recent, ({ guid }) => guid).values()].map(([attempt]) => attempt);
    const failed = latest.filter(({ status }) => status !== "OK");
    const count = plural(latest.length, "recent delivery", "recent deliveries");
    if (!failed.length) {
      return yield ok(
        SUBJECT,
        `${name} to ${target}: ${latest.length ? `${count}, none failed` : "no deliveries yet"}`,
      );
    }
    const [last] = failed;
    const message = `${name} to ${target}: ${failed.length} of ${count} failed, ` +
      `last at ${isoSecond(last.delivered_at)} (${last.status})`;
    yield last === latest[0] ? fail(SUBJECT, message, remedy(last.status_code)) : warn(
      SUBJECT,
      `${message}; it has worked since`,
      "GitHub does not send them again. postern run finds them by polling.",
    );
  }
}

function remedy(status: number): string {
  if (status === 401) return `The hook's secret is not WEBHOOK_SECRET. ${REPAIR}, then restart postern.`;
  if (status === 503) return "Check that postern is running and can write to its store.";
  if (status >= 300 && status < 500) {
    return "Make the address lead straight to postern's port, with no redirect or login, and restart postern.";
  }
  return "Start postern, and check that GitHub can reach it at that address.";
}
