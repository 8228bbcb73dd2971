import type { Settings, Values } from "../../../config/settings.ts";
import { listed } from "../../../system/text.ts";
import type { Setup } from "../../setup.ts";
import { readCredential, readEndpoints } from "../settings.ts";
import { FOR_AGENT, FOR_CHECKS, FOR_FEEDBACK, PERMISSIONS, siteOf } from "./site.ts";

const OTHER_TOKENS = ["GH_TOKEN", "GITHUB_TOKEN"];

export const setup = {
  names: {
    address: "GITHUB_API_URL",
    token: "GITHUB_PAT",
    adminToken: "GITHUB_ADMIN_TOKEN",
    repos: "POLL_REPOS",
    hookUrl: "POSTERN_WEBHOOK_URL",
  },
  surroundings: ["GITHUB_API_URL", "GITHUB_GRAPHQL_URL"],
  siteOf: (settings): string => siteOf(new URL(readEndpoints(settings).rest)),
  tokenHelp: (site) => [
    `postern needs a token that may read ${listed(Object.values(PERMISSIONS))}. To react to requests, ` +
    `it must also write ${listed(Object.values(FOR_FEEDBACK))}.`,
    `For postern-work --agent, it must write ${
      listed(Object.values(FOR_AGENT))
    }, and to follow failed checks, ` +
    `read ${FOR_CHECKS.actions} and ${FOR_CHECKS.statuses}. A classic token has all this with the scope repo.`,
    `Make one at ${site}/settings/personal-access-tokens/new`,
    "For a GitHub App instead, run postern setup github.",
  ],
  otherTokens: OTHER_TOKENS,
  withToken: (token) => ({ GITHUB_AUTH_SOURCE: "pat", GITHUB_PAT_VAR: "", GITHUB_PAT: token }),
  credentialOf,
} satisfies Setup;

function credentialOf(settings: Settings, file: Settings): Values {
  const credential = readCredential(settings);
  if (credential?.source !== "app") {
    // A token that the settings fetch from a named variable stays there.
    const named = settings.text("GITHUB_PAT_VAR") ||
      settings.text("GITHUB_AUTH_SOURCE")?.toLowerCase() === "gh";
    const saved = OTHER_TOKENS.some((name) => file.text(name) === credential?.token);
    return named || saved ? {} : { GITHUB_PAT: credential?.token };
  }
  const names = ["GITHUB_APP_ID", "GITHUB_APP_INSTALLATION_ID", "GITHUB_APP_PRIVATE_KEY_PATH"];
  return Object.fromEntries(names.map((name) => [name, settings.text(name)]));
}
