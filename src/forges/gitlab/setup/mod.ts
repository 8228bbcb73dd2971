import type { Setup } from "../../setup.ts";

export const setup = {
  names: {
    address: "GITLAB_URL",
    token: "GITLAB_TOKEN",
    adminToken: "GITLAB_ADMIN_TOKEN",
    repos: "GITLAB_POLL_REPOS",
    hookUrl: "GITLAB_WEBHOOK_URL",
  },
  surroundings: ["GITLAB_URL"],
  siteOf: (settings): string => settings.url("GITLAB_URL") ?? "https://gitlab.com",
  selfHosted: true,
  nested: true,
  tokenHelp: (site) => [
    "postern needs a token of a member of each project, with the scope read_api. To react to requests, it needs api.",
    "For postern-work --agent, it needs api, and the role Developer or above.",
    `Make one at ${site}/-/user_settings/personal_access_tokens`,
  ],
  withToken: (token) => ({ GITLAB_TOKEN: token }),
  credentialOf: (settings) => ({ GITLAB_TOKEN: settings.text("GITLAB_TOKEN") }),
} satisfies Setup;
