// What the credential says about itself. What it can do is tried on each repository.
import * as v from "valibot";
import { DAY } from "../../../system/clock.ts";
import { listed } from "../../../system/text.ts";
import { type Examination, feedbackNeeds, type Finding, ok, warn } from "../../doctor/finding.ts";
import type { GitHubApi } from "../api.ts";
import { INSTALLATION_IDS, installationsOf } from "../setup/installations.ts";
import { FOR_FEEDBACK, PERMISSIONS, siteOf } from "../setup/site.ts";

const EXPIRY_NOTICE = 14 * DAY;
const WRITING = `write access to ${listed(Object.values(FOR_FEEDBACK))}`;

const Installation = v.object({ html_url: v.string(), permissions: v.record(v.string(), v.string()) });

export const readInstallation = (
  api: GitHubApi,
  id: number | string,
): Promise<v.InferOutput<typeof Installation>> =>
  api.json(`/app/installations/${id}`, Installation, { asApp: true });

/** Only a classic or an OAuth token has scopes. */
export const scopesIn = (headers: Headers): string[] | undefined =>
  headers.get("x-oauth-scopes")?.split(/,\s*/);

export async function* checkToken(api: GitHubApi, examination: Examination): AsyncGenerator<Finding> {
  const { headers } = await api.send("/user");
  const expires = Date.parse(headers.get("github-authentication-token-expiration") ?? "");
  if (expires - api.limits.now() < EXPIRY_NOTICE) {
    yield warn(
      "github",
      `the token expires on ${new Date(expires).toISOString().slice(0, 10)}`,
      `Renew it at ${siteOf(api.url)}/settings/tokens, or move to an App: postern setup github`,
    );
  }
  const scopes = scopesIn(headers);
  if (!scopes) yield ok("feedback", `needs ${WRITING}; GitHub does not say whether this token has it`);
  else if (scopes.includes("repo") || scopes.includes("public_repo")) {
    yield ok("feedback", "the token may react and comment");
  } else yield feedbackNeeds(examination, "feedback", "a token with the scope repo");
}

export async function* checkInstallation(
  api: GitHubApi,
  id: string,
  subject: string,
  examination: Examination,
): AsyncGenerator<Finding> {
  const { permissions, html_url } = await readInstallation(api, id);
  const missing = Object.entries(PERMISSIONS).filter(([key]) => !permissions[key]).map(([, name]) => name);
  const how = `in the App's settings, then accept it at ${html_url}`;
  yield missing.length
    ? warn(subject, `the installation may not read ${listed(missing)}`, `Add read access ${how}`)
    : ok(subject, `the installation may read ${listed(Object.values(PERMISSIONS))}`);
  yield Object.keys(FOR_FEEDBACK).every((key) => permissions[key] === "write")
    ? ok("feedback", `installation ${id} may react and comment`)
    : feedbackNeeds(examination, "feedback", `${WRITING}: add that ${how}`);

  const ids = examination.settings.list(INSTALLATION_IDS) ?? [];
  if (id !== ids[0]) return;
  const others = (await installationsOf(api)).filter((installation) => !ids.includes(installation.id));
  if (!others.length) return;
  const names = listed(others.map(({ id, account }) => `${account} (${id})`));
  yield warn(
    "github",
    `the App is also installed on ${names}, which ${INSTALLATION_IDS} does not list, so nothing there counts`,
    "To serve one of them, run postern setup github --add ACCOUNT",
  );
}
