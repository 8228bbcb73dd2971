// What set-up and the doctor both need to know about GitHub.

/** What postern reads, by the names in the API and on GitHub's settings pages. */
export const PERMISSIONS = {
  metadata: "Metadata",
  contents: "Contents",
  issues: "Issues",
  pull_requests: "Pull requests",
};

/** What feedback writes to. A comment on a pull request takes the second, although its path is an issue's. */
export const FOR_FEEDBACK = { issues: PERMISSIONS.issues, pull_requests: PERMISSIONS.pull_requests };

/** What `postern-work --agent` writes to. */
export const FOR_AGENT = { contents: PERMISSIONS.contents, pull_requests: PERMISSIONS.pull_requests };

/** What it also writes to, if the agent may change `.github/workflows`. */
export const FOR_WORKFLOWS = { workflows: "Workflows" };

/** What `run.untilGreen` reads. A fine-grained token cannot have Checks. */
export const FOR_CHECKS = { actions: "Actions", statuses: "Commit statuses", checks: "Checks" };

/** What tells who is in a team. */
export const FOR_TEAMS = { members: "Members" };

/** The web site that belongs to an API: github.com, a ghe.com subdomain or an Enterprise Server. */
export const siteOf = (api: URL): string =>
  api.pathname === "/" ? api.origin.replace("://api.", "://") : api.href.replace(/\/api\/v3$/, "");
