// How the API and the webhooks show the model.
const iso = (time) => new Date(time).toISOString().replace(".000", "");
const labelRow = (name) => ({ id: 1, name, color: "808080" });
const pageOf = (item) =>
  `${item.world.url}/${item.repo.fullName}/${item.isPull ? "pulls" : "issues"}/${item.number}`;

export function userRow(account) {
  const { id, login } = account.deleted ? { id: -1, login: "Ghost" } : account;
  return { id, login, username: login };
}

export function repoRow(repo) {
  const { id, name, fullName, owner, createdAt } = repo;
  const admin = ["admin", "owner"].includes(repo.flatLevelOf(repo.world.agent));
  return {
    id,
    name,
    full_name: fullName,
    owner: userRow(owner),
    private: repo.private,
    default_branch: "main",
    archived: false,
    created_at: iso(createdAt),
    has_issues: true,
    has_pull_requests: true,
    permissions: { admin, push: repo.canWrite(repo.world.agent), pull: true },
  };
}

export const teamRow = ({ id, name, flat, units }) => ({
  id,
  name,
  organization: null,
  permission: flat,
  units_map: Object.fromEntries(Object.entries(units).map(([unit, level]) => [`repo.${unit}`, level])),
});

const itemRow = (item, now) => ({
  id: item.id,
  number: item.number,
  user: userRow(item.author),
  title: item.title,
  body: item.body,
  labels: item.labels.map(labelRow),
  assignees: item.assignees.length ? item.assignees.map(userRow) : null,
  state: item.open ? "open" : "closed",
  created_at: iso(item.createdAt),
  updated_at: iso(item.updatedAt(now)),
  html_url: pageOf(item),
});

export function issueRow(item, now) {
  const { id, name, owner, fullName } = item.repo;
  return {
    ...itemRow(item, now),
    pull_request: item.isPull ? { merged: item.merged, draft: item.draft } : null,
    repository: { id, name, owner: owner.login, full_name: fullName },
  };
}

export function pullRow(pull, now) {
  const branch = (ref, sha, repo) => ({ label: ref, ref, sha, repo_id: repo.id, repo: repoRow(repo) });
  const head = branch(pull.branch, pull.sha, pull.headRepo);
  return {
    ...itemRow(pull, now),
    draft: pull.draft,
    merged: pull.merged,
    head: pull.headRepo.deleted
      ? { ...head, ref: `refs/pull/${pull.number}/head`, repo_id: -1, repo: null }
      : { ...head, ...pull.isBranchGone && { ref: `refs/pull/${pull.number}/head` } },
    base: branch(pull.base, "0".repeat(40), pull.repo),
  };
}

export const commentRow = ({ id, item, author, body, createdAt, updatedAt }) => ({
  id,
  issue_url: item.isPull ? "" : pageOf(item),
  pull_request_url: item.isPull ? pageOf(item) : "",
  user: userRow(author),
  body,
  created_at: iso(createdAt),
  updated_at: iso(updatedAt),
});

export const entryRow = (entry) => ({
  ...commentRow(entry),
  type: entry.type,
  label: entry.label ? labelRow(entry.label) : null,
  old_title: entry.titles?.[0] ?? "",
  new_title: entry.titles?.[1] ?? "",
  review_id: entry.review?.id ?? 0,
  assignee: entry.assignee ? userRow(entry.assignee) : null,
  assignee_team: entry.team ? teamRow(entry.team) : null,
  removed_assignee: !!entry.removed,
});

export const reviewRow = ({ id, author, state, body, sha, lines, createdAt }) => ({
  id,
  user: userRow(author),
  state,
  body,
  commit_id: sha,
  comments_count: lines.length,
  submitted_at: iso(createdAt),
});

export const lineRow = (line) => ({
  ...commentRow(line),
  pull_request_review_id: line.review.id,
  path: line.path,
  position: line.side === "old" ? 0 : line.line,
  original_position: line.side === "old" ? line.line : 0,
  diff_hunk: line.hunk ?? "",
  resolver: line.resolved ? userRow(line.author) : null,
});
