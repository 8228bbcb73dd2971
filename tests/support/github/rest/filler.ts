// Fields that GitHub's OpenAPI description requires and no test reads, kept short for speed.
export const LINK = "x:/";
export const LONG_AGO = "2015-01-01T00:00:00Z";

const all = (names: string, value: unknown, suffix = "") =>
  Object.fromEntries(names.trim().split(/\s+/).map((name) => [name + suffix, value]));
const links = (names: string) => all(names, LINK, "_url");

export const USER = {
  ...links("avatar events followers following gists html organizations received_events repos starred"),
  ...links("subscriptions"),
  url: LINK,
  gravatar_id: "",
  site_admin: false,
};

export const PROFILE = {
  ...all("bio blog company email hireable location name", null),
  ...all("followers following public_gists public_repos", 0),
  ...all("created_at updated_at", LONG_AGO),
};

export const ORGANIZATION = {
  ...links("avatar events hooks html issues members public_members repos"),
  ...all("followers following public_gists public_repos", 0),
  ...all("has_organization_projects has_repository_projects", false),
  ...all("archived_at description", null),
  ...all("created_at updated_at", LONG_AGO),
  url: LINK,
  type: "Organization",
};

export const TEAM = { ...links("html members repositories"), url: LINK, description: null, parent: null };

export const REPO = {
  ...links(`
    archive assignees blobs branches clone collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events
    issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses
    subscribers subscription svn tags teams trees`),
  ...all("description homepage language license mirror_url", null),
  ...all("forks forks_count network_count open_issues open_issues_count size stargazers_count", 0),
  ...all("subscribers_count watchers watchers_count", 0),
  ...all("disabled has_discussions has_downloads has_pages has_projects has_wiki", false),
  ...all("created_at updated_at", LONG_AGO),
  default_branch: "main",
};

export const ISSUE = { ...links("comments events labels"), assignee: null, milestone: null, locked: false };

export const PULL = {
  ...links("comments commits diff patch review_comment review_comments statuses"),
  ...all("assignee auto_merge milestone", null),
  _links: all("comments commits html issue review_comment review_comments self statuses", { href: LINK }),
  locked: false,
};

export const PULL_DETAIL = {
  ...all("additions changed_files commits deletions", 1),
  review_comments: 0,
  maintainer_can_modify: false,
  mergeable: null,
  mergeable_state: "unknown",
};
