// Registering the App from a manifest. The person at the browser is the admin, and agrees to everything.
import type { Account } from "../model/account.ts";
import { appRow } from "./app.ts";
import { type Call, found, parseBody, Refusal, type Routes } from "./reply.ts";

const CODE_LIFETIME_MS = 3600_000;

/** Pages of the web site, which take no token and no API prefix. */
export const browserRoutes: Routes = {
  "POST /settings/apps/new": (call) => register(call, call.github.admin),

  "POST /organizations/{org}/settings/apps/new": (call) =>
    register(call, found(call.github.accountNamed(call.params.org))!),

  "GET /apps/{slug}/installations/new": ({ github: { app }, params }) => {
    found(params.slug === app.slug);
    const { id } = app.installations.values().find(({ account }) => account === app.owner) ?? app.install();
    // GitHub has been seen to drop `state` here.
    return redirect(app.manifest?.setup_url, { installation_id: id, setup_action: "install" });
  },
};

export const conversionRoutes: Routes = {
  "POST /app-manifests/{code}/conversions": ({ github, params }) => {
    const { app } = github;
    const { manifest, owner, expiresAt } = found(app.pendingManifests.get(params.code));
    app.pendingManifests.delete(params.code);
    found(github.now() < expiresAt);

    const { name = app.name, hook_attributes: hook, default_events: events = [] } = manifest;
    const slug = name.toLowerCase().replace(/[^a-z0-9]+/g, "-");
    const permissions = { metadata: "read", ...manifest.default_permissions };
    const secret = hook ? github.hex(40) : null;
    Object.assign(app, { manifest, owner, name, slug, permissions });
    app.bot.rename(`${slug}[bot]`);
    app.hook.update({
      active: hook?.active ?? true,
      events,
      config: { url: hook?.url, content_type: "json", secret },
    });

    const secrets = { client_secret: github.hex(40), webhook_secret: secret, pem: app.privateKey };
    return { status: 201, json: { ...appRow(github.view()), ...secrets } };
  },
};

function register(call: Call, owner: Account) {
  const { github, query } = call;
  const form = new URLSearchParams(call.body);
  const manifest = parseBody({ ...call, body: form.get("manifest") ?? "" });
  if (!manifest.url || (manifest.hook_attributes && !manifest.hook_attributes.url)) {
    throw new Refusal(422, 'Invalid GitHub App configuration: "url" wasn\'t supplied.');
  }
  const code = github.hex(40);
  github.app.pendingManifests.set(code, { manifest, owner, expiresAt: github.now() + CODE_LIFETIME_MS });
  return redirect(manifest.redirect_url, { code, state: query.get("state") ?? form.get("state") });
}

function redirect(target: string | undefined, parameters: object) {
  if (!target) return { json: parameters };
  const location = new URL(target);
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== null) location.searchParams.set(name, value);
  }
  return { status: 302, headers: { location: location.href } };
}
