// postern's webhook on a project or a group.
import { randomBytes } from "node:crypto";
import * as v from "valibot";
import type { Settings } from "../../../config/settings.ts";
import { requireSaved, unlessDenied } from "../../hooks.ts";
import { Id } from "../../payload.ts";
import type { Rest } from "../../rest.ts";
import type { Hook, HookOwner, Hooks } from "../../setup.ts";
import { hookEvents } from "../webhook.ts";

const [MODE, SECRET] = ["GITLAB_WEBHOOK_MODE", "GITLAB_WEBHOOK_SECRET"];
const FIRST_VERSION_TO_SIGN = 19;

const Rows = v.array(
  v.looseObject({
    id: v.optional(Id, 0),
    url: v.string(),
    alert_status: v.nullish(v.string(), "executable"),
  }),
);

export function hooksOf(api: Rest, settings: Settings): Hooks {
  const field = settings.text(MODE)?.toLowerCase() === "token" ? "token" : "signing_token";
  const hookOf = (row: v.InferOutput<typeof Rows>[number]): Hook => ({
    id: row.id,
    url: row.url,
    active: row.alert_status === "executable",
    events: Object.keys(row).filter((key) => key.endsWith("_events") && row[key] === true),
    lacksSecret: row[`${field}_present`] === false,
    skipsCertificates: row.enable_ssl_verification === false,
  });

  const owner = (collection: string, name: string, takes: string): HookOwner => {
    const path = `/${collection}/${encodeURIComponent(name)}/hooks`;
    return {
      name,
      takes,
      byHand: {
        active: "GitLab does that after failures. Start postern, then press Test in the webhook's settings.",
      },
      list: async () => (await unlessDenied(api.list(`${path}?per_page=100`, Rows)))?.map(hookOf),
      async save({ url, secret, events }, existing) {
        // Pushes are on unless switched off.
        const switches = ["push_events", ...existing?.events ?? [], ...events]
          .map((event) => [event, events.includes(event)]);
        const body = { url, [field]: secret, enable_ssl_verification: true, ...Object.fromEntries(switches) };
        const answer = existing
          ? await api.send(`${path}/${existing.id}`, { method: "PUT", body })
          : await api.send(path, { method: "POST", body });
        requireSaved(answer, secret);
      },
    };
  };

  return {
    eventsFor: hookEvents,
    onRepository: (name) => owner("projects", name, "a Maintainer's token with the scope api"),
    onOrganisation: (name) => owner("groups", name, "an Owner's token with the scope api, on GitLab Premium"),
    async secret() {
      const own = settings.text(SECRET);
      const mode = settings.text(MODE) ?? await bestMode(api, own);
      const secret = own ?? `whsec_${randomBytes(32).toString("base64")}`;
      return { secret, values: { [MODE]: mode, [SECRET]: secret } };
    },
  };
}

/** An older GitLab passes over a signing token in silence, and then sends no proof at all. */
async function bestMode(api: Rest, secret?: string): Promise<string> {
  if (secret && !secret.startsWith("whsec_")) return "token";
  const known = await unlessDenied(api.json("/version", v.object({ version: v.string() })));
  return parseInt(known?.version ?? "") >= FIRST_VERSION_TO_SIGN ? "signature" : "token";
}
