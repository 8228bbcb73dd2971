import { covers, type Installation } from "../model/app.ts";
import { timestamp, type View } from "../model/history.ts";
import { LINK, LONG_AGO } from "./filler.ts";
import { page } from "./paging.ts";
import { type Call, found, Refusal, type Routes } from "./reply.ts";
import { repoRow, userRow } from "./rows.ts";

export const appRoutes: Routes = {
  "GET /app": ({ view }) => ({ json: appRow(view) }),

  "GET /app/installations": (call) =>
    page(call, [...call.github.app.installations.values()], installationRow),

  "GET /app/installations/{id}": (call) => ({ json: installationRow(installationOf(call), call.view) }),

  "GET /repos/{repo}/installation": ({ github, repo, view }) => ({
    json: installationRow(found(github.app.installationOn(repo))!, view),
  }),

  "POST /app/installations/{id}/access_tokens": (call) => {
    const installation = installationOf(call);
    if (installation.suspended) throw new Refusal(403, "This installation has been suspended");
    const { token, expiresAt } = call.github.credentials.forInstallation(installation);
    const json = {
      token,
      expires_at: timestamp(expiresAt),
      permissions: installation.permissions ?? call.github.app.permissions,
      repository_selection: selection(installation),
    };
    return { status: 201, json };
  },

  "GET /installation/repositories": (call) => {
    const { installation } = call.caller;
    if (!installation) throw new Refusal(403, "You must authenticate with an installation access token");
    const repos = [...call.github.repos.values()]
      .filter((repo) => covers(installation, repo) && !repo.history.in(call.view)!.deleted);
    const { headers, render } = page(call, repos, repoRow);
    return {
      headers,
      json: {
        total_count: repos.length,
        repository_selection: selection(installation),
        repositories: render(),
      },
    };
  },
};

export function appRow(view: View) {
  const { app, webUrl } = view.world;
  return {
    id: app.id,
    node_id: `A_${app.id}`,
    client_id: app.clientId,
    slug: app.slug,
    name: app.name,
    description: null,
    owner: userRow(app.owner, view),
    external_url: LINK,
    html_url: `${webUrl}/apps/${app.slug}`,
    permissions: app.permissions,
    events: app.hook.events,
    installations_count: app.installations.size,
    created_at: LONG_AGO,
    updated_at: LONG_AGO,
  };
}

const selection = (installation: Installation) => installation.repos ? "selected" : "all";

function installationOf({ github, params }: Call) {
  return found(github.app.installations.get(Number(params.id)))!;
}

function installationRow(installation: Installation, view: View) {
  const { id, account, suspended } = installation;
  const { app, url } = view.world;
  return {
    id,
    app_id: app.id,
    app_slug: app.slug,
    account: userRow(account, view),
    target_id: account.id,
    target_type: account.type,
    repository_selection: selection(installation),
    permissions: installation.permissions ?? app.permissions,
    events: app.hook.events,
    access_tokens_url: `${url}/app/installations/${id}/access_tokens`,
    repositories_url: `${url}/installation/repositories`,
    html_url: LINK,
    single_file_name: null,
    suspended_at: suspended ? LONG_AGO : null,
    suspended_by: null,
    created_at: LONG_AGO,
    updated_at: LONG_AGO,
  };
}
