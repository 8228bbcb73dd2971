import { covers, type Installation } from "../model/app.ts";
import { timestamp, type View } from "../model/history.ts";
import { LINK, LONG_AGO } from "./filler.ts";
import { page } from "./paging.ts";
import { type Call, found, parseBody, Refusal, type Routes } from "./reply.ts";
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
    const limited = limitedAsAsked(call, installation);
    const { token, expiresAt } = call.github.credentials.forInstallation(limited);
    const json = {
      token,
      expires_at: timestamp(expiresAt),
      permissions: limited.permissions ?? call.github.app.permissions,
      repository_selection: selection(limited),
    };
    return { status: 201, json };
  },

  "DELETE /installation/token": ({ github, caller, token }) => {
    if (!caller.installation) {
      throw new Refusal(403, "You must authenticate with an installation access token");
    }
    github.credentials.revoke(token!);
    return { status: 204 };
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

/** A token gets all that its installation has, unless the request names less. */
function limitedAsAsked(call: Call, installation: Installation): Installation {
  const { repository_ids: ids, permissions } = parseBody(call);
  if (!ids && !permissions) return installation;
  const repos = ids?.map((id: number) => call.github.repos.get(id));
  if (repos?.some((repo) => !repo || !covers(installation, repo))) {
    const message =
      "There is at least one repository that does not exist or is not accessible to the parent installation.";
    throw new Refusal(422, message);
  }
  const granted = installation.permissions ?? call.github.app.permissions;
  if (Object.entries(permissions ?? {}).some(([name, level]) => ![level, "write"].includes(granted[name]))) {
    throw new Refusal(422, "The permissions requested are not granted to this installation.");
  }
  return {
    ...installation,
    repos: repos ? new Set(repos) : installation.repos,
    permissions: permissions ?? granted,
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
