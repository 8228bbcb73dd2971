import type { Setup } from "../../setup.ts";

export const setup: Setup = {
  names: {
    address: "FORGEJO_URL",
    token: "FORGEJO_TOKEN",
    adminToken: "FORGEJO_ADMIN_TOKEN",
    repos: "FORGEJO_POLL_REPOS",
    hookUrl: "FORGEJO_WEBHOOK_URL",
  },
  surroundings: ["FORGEJO_URL", "FORGEJO_BOT_ID"],
  siteOf: (settings) => settings.url("FORGEJO_URL"),
  selfHosted: true,
  tokenHelp: (site) => [
    "postern needs a token for all repositories, with the scopes read:repository, read:organization, read:user " +
    "and write:issue. Its account must administer each repository, and in an organisation be an owner, or in each team that writes code.",
    "For postern-work --agent, it needs write:repository in place of read:repository.",
    `Make one at ${site}/user/settings/applications`,
  ],
  withToken: (token) => ({ FORGEJO_TOKEN: token }),
  credentialOf: (settings) => ({ FORGEJO_TOKEN: settings.text("FORGEJO_TOKEN") }),
};
