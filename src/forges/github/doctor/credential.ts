import * as v from "valibot";
import type { GitHubApi } from "../api.ts";
import type { Policy } from "../../../gate/rule.ts";
import { PERMISSIONS, siteOf } from "../setup/site.ts";
import { DAY } from "../../../system/clock.ts";
import type { Result } from "../../../doctor/findings.ts";
import { fail, ok, warn } from "../../doctor/finding.ts";
import { listed } from "../../../doctor/words.ts";

const EXPIRY_NOTICE = 14 * DAY;

const Installation = v.object({
  html_url: v.string(),
  permissions: v.record(v.string(), v.string()),
});

/** What the credential says about itself. What it can do is tried on each repository. */
export async function* checkCredential(api: GitHubApi): AsyncGenerator<Result> {
  const { credential } = api;
  if (credential.source === "app") {
    const path = `/app/installations/${credential.installationId}`;
    const { permissions, html_url } = await api.json(path, Installation, { asApp: true });
    const missing = Object.entries(PERMISSIONS).filter(([key]) => !permissions[key]).map(([, name]) => name);
    yield missing.length
      ? warn(
        "github",
        `the installation may not read ${listed(missing)}`,
        `Add read access in the App's settings, then accept it at ${html_url}`,
      )
      : ok("github", `the installation may read ${listed(Object.values(PERMISSIONS))}`);
    return;
  }
  const { headers } = await api.send("/user");
  const expires = Date.parse(headers.get("github-authentication-token-expiration") ?? "");
  if (expires - api.limits.now() < EXPIRY_NOTICE) {
    yield warn(
      "github",
      `the token expires on ${new Date(expires).toISOString().slice(0, 10)}`,
      `Renew it at ${siteOf(api.url)}/settings/tokens, or move to an App: postern setup github`,
    );
  }
}

/** Whose events count as the agent's own. With `alone`, GitHub is the only forge, so every login must be its. */
export async function* checkSelf(
  api: GitHubApi,
  login: string,
  self: Policy["self"],
  alone: boolean,
): AsyncGenerator<Result> {
  if (self === "none") return yield ok("self", `POSTERN_SELF is none, so ${login} can start jobs too`);
  if (self === "credential") {
    const hint = api.credential.source === "pat" ? "; if that is you, set POSTERN_SELF=none" : "";
    return yield ok("self", `what ${login} does starts nothing${hint}`);
  }
  const known: string[] = [];
  for (const name of self) {
    const answer = await api.send(`/users/${encodeURIComponent(name)}`);
    if (answer.status !== 404) known.push(answer.json(v.object({ login: v.string() })).login);
    else {
      yield (alone ? fail : warn)(
        "self",
        `POSTERN_SELF names ${name}, which is no account on GitHub`,
        "Give the login that the agent works under, without an @. An App's login ends in [bot].",
      );
    }
  }
  if (known.length) yield ok("self", `what ${listed(known, "or")} does starts nothing`);
}
