// postern's webhook on a repository, an organisation or the App.
import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { requireSaved, secretIn, unlessDenied } from "../../hooks.ts";
import { Id } from "../../payload.ts";
import type { Hook, HookOwner, Hooks, WantedHook } from "../../setup.ts";
import type { GitHubApi } from "../api.ts";
import { checkDeliveries } from "../doctor/deliveries.ts";
import { hookEvents } from "../webhook.ts";

/** A review's line comments are read with the review. */
const DISPENSABLE = ["pull_request_review_comment"];

const Config = v.pipe(
  v.object({
    url: v.nullish(v.string(), ""),
    secret: v.nullish(v.string()),
    insecure_ssl: v.optional(v.unknown()),
  }),
  v.transform(({ url, secret, insecure_ssl }) => (
    { url, lacksSecret: !secret, skipsCertificates: String(insecure_ssl) === "1" }
  )),
);
const Events = v.object({ events: v.array(v.string()) });
const Row = v.pipe(
  v.object({ id: Id, active: v.boolean(), ...Events.entries, config: Config }),
  v.transform(({ config, ...rest }): Hook => ({ ...rest, ...config })),
);

const configOf = ({ url, secret }: WantedHook): object => (
  { url, secret, content_type: "json", insecure_ssl: "0" }
);

export function hooksOf(api: GitHubApi, settings: Settings): Hooks {
  const { credential } = api;
  const isOAuth = credential.source === "pat" && credential.token.startsWith("gho_");
  return {
    eventsFor: hookEvents,
    secret: secretIn(settings, "WEBHOOK_SECRET"),
    onApp: credential.source === "app" ? appHook(api) : undefined,
    onRepository: (name) => ({
      ...ownedHooks(api, name, `/repos/${name}/hooks`),
      takes: "an administrator's token, such as that of gh auth token",
    }),
    onOrganisation: (name) => ({
      ...ownedHooks(api, name, `/orgs/${encodeURIComponent(name)}/hooks`),
      takes: "an owner's personal access token with the scope admin:org_hook, or the organisation's Webhooks",
      blindSpot: isOAuth
        ? "an OAuth token, such as gh's, sees only the hooks that its own app made"
        : undefined,
    }),
  };
}

const ownedHooks = (api: GitHubApi, name: string, path: string): Omit<HookOwner, "takes"> => ({
  name,
  dispensable: DISPENSABLE,
  list: () => unlessDenied(api.list(`${path}?per_page=100`, v.array(Row))),
  async save(wanted, existing) {
    const body = { active: true, events: wanted.events, config: configOf(wanted) };
    const answer = existing
      ? await api.send(`${path}/${existing.id}`, { method: "PATCH", body })
      : await api.send(path, { method: "POST", body: { name: "web", ...body } });
    requireSaved(answer, wanted.secret);
  },
  checkDeliveries: (hook) => checkDeliveries(api, name, hook, `${path}/${hook.id}`),
});

/** No API switches an App's hook on, or changes its events. */
export function appHook(api: GitHubApi): HookOwner {
  const [name, path, asApp] = ["the App", "/app/hook", { asApp: true }];
  return {
    name,
    takes: "the App's own key",
    dispensable: DISPENSABLE,
    byHand: {
      active:
        "Make the webhook active in the App's settings, then run postern init --webhook --url https://YOUR-HOST",
      events: "Subscribe under Permissions & events in the App's settings.",
    },
    async list() {
      const { events } = await api.json("/app", Events, asApp);
      const config = await unlessDenied(api.json(`${path}/config`, Config, asApp));
      return config?.url ? [{ id: "app", active: true, events, ...config }] : [];
    },
    async save(wanted) {
      const answer = await api.send(`${path}/config`, { method: "PATCH", body: configOf(wanted), ...asApp });
      requireSaved(answer, wanted.secret);
    },
    checkDeliveries: (hook) => checkDeliveries(api, name, hook, path, asApp),
  };
}
