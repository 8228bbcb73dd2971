import type { Settings } from "../../config/settings.ts";
import { messageOf } from "../../system/errors.ts";
import { readUserFile, requireAccess } from "../../system/files.ts";
import { findPem, parsePrivateKey } from "./private-key.ts";

export interface AppCredential {
  source: "app";
  appId: string;
  installationId: number;
  privateKey: string;
}

export type Credential = AppCredential | { source: "pat"; token: string };

export interface Endpoints {
  rest: string;
  graphql: string;
}

export const NEEDS_CREDENTIAL = "GITHUB_PAT (or GH_TOKEN=$(gh auth token), or the GITHUB_APP_ settings)";

export function readEndpoints(settings: Settings): Endpoints {
  const rest = settings.url("GITHUB_API_URL") ?? "https://api.github.com";
  // Enterprise Server has REST under /api/v3 and GraphQL beside it.
  const graphql = settings.url("GITHUB_GRAPHQL_URL") ?? `${rest.replace(/\/api\/v3$/, "/api")}/graphql`;
  if (new URL(graphql).origin !== new URL(rest).origin) {
    settings.fault(
      "GITHUB_GRAPHQL_URL: expected the same origin as GITHUB_API_URL, the only one the token goes to",
    );
  }
  return { rest, graphql };
}

export const readWebhookSecrets = (settings: Settings): string[] =>
  [settings.secret("WEBHOOK_SECRET"), settings.secret("WEBHOOK_SECRET_PREVIOUS")]
    .filter((secret) => secret !== undefined);

/** A token, or one for each of an App's installations. None when nothing names one, or what does is at fault. */
export function readCredentials(settings: Settings): Credential[] {
  const source = settings.choice("GITHUB_AUTH_SOURCE", ["pat", "app", "gh"]);
  const variable = settings.text("GITHUB_PAT_VAR");
  // GH_TOKEN and GITHUB_TOKEN are often there for other programs, so App settings come before them.
  const impliesApp = !settings.text(variable ?? "GITHUB_PAT") &&
    (settings.text("GITHUB_APP_ID") ?? settings.text("GITHUB_APP_INSTALLATION_ID"));
  if (source ? source === "app" : impliesApp) return readApp(settings);

  for (const name of tokenSettings(source, variable)) {
    const token = settings.token(name);
    if (token) return [{ source: "pat", token }];
  }
  if (source === "gh") settings.fault("GH_TOKEN: postern runs no programs, so set GH_TOKEN=$(gh auth token)");
  else if (variable) settings.fault("GITHUB_PAT_VAR: expected the name of a variable that holds a token");
  else if (source) settings.fault("GITHUB_PAT: expected a token, as GITHUB_AUTH_SOURCE is pat");
  return [];
}

/** The first, for whatever all of an App's installations can answer alike. */
export const readCredential = (settings: Settings): Credential | undefined => readCredentials(settings)[0];

/** The settings that hold a token. The first is the one in use. */
export function settingsWithToken(settings: Settings): string[] {
  const source = settings.text("GITHUB_AUTH_SOURCE")?.toLowerCase();
  return tokenSettings(source, settings.text("GITHUB_PAT_VAR")).filter((name) => settings.text(name));
}

/** Where a token may be, first choice first. */
function tokenSettings(source: string | undefined, variable: string | undefined): string[] {
  const common = ["GH_TOKEN", "GITHUB_TOKEN"];
  if (source === "gh") return common;
  return variable ? [variable] : ["GITHUB_PAT", ...common];
}

function readApp(settings: Settings): AppCredential[] {
  const appId = settings.text("GITHUB_APP_ID");
  if (!appId) settings.fault("GITHUB_APP_ID: expected the App's id");
  const installationIds = readInstallationIds(settings);
  const privateKey = settings.noting(() => readPrivateKey(settings));
  if (!appId || !privateKey) return [];
  return installationIds.map((installationId) => ({ source: "app", appId, installationId, privateKey }));
}

function readInstallationIds(settings: Settings): number[] {
  const name = "GITHUB_APP_INSTALLATION_ID";
  const entries = settings.list(name) ?? [];
  if (!entries.length) settings.fault(`${name}: expected the id of the App's installation`);
  const bad = entries.filter((entry) => !/^[1-9]\d{0,14}$/.test(entry));
  for (const entry of bad) {
    settings.expected(name, "a whole number of at least 1, or several with commas", entry);
  }
  return bad.length ? [] : entries.map(Number);
}

function readPrivateKey(settings: Settings): string | void {
  const path = settings.text("GITHUB_APP_PRIVATE_KEY_PATH");
  const inline = settings.text("GITHUB_APP_PRIVATE_KEY");
  if (!path === !inline) {
    return settings.fault(
      "GITHUB_APP_PRIVATE_KEY_PATH: expected exactly one of it and GITHUB_APP_PRIVATE_KEY",
    );
  }
  if (path && findPem(path)) {
    return settings.fault(
      "GITHUB_APP_PRIVATE_KEY_PATH: expected a path; the key goes in GITHUB_APP_PRIVATE_KEY",
    );
  }
  const wayOut = "keep it in the working directory or /run/secrets, or put the key in GITHUB_APP_PRIVATE_KEY";
  if (path) requireAccess("read", path, wayOut);
  const saved = path ? readUserFile(path) : inline;
  if (saved === undefined) return settings.fault(`GITHUB_APP_PRIVATE_KEY_PATH: ${path} does not exist`);
  try {
    return parsePrivateKey(saved);
  } catch (error) {
    const source = path ?? "GITHUB_APP_PRIVATE_KEY";
    settings.fault(`${source}: expected the App's private key in PEM form, but ${messageOf(error)}`);
  }
}
