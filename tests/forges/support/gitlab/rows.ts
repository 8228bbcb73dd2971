// The REST API's objects, with the fields that a client is likely to read.
export const iso = (time) => time === null ? null : new Date(time).toISOString();

export const userRow = ({ id, login, state }) => ({ id, username: login, name: login, state });

export const projectRow = (repo) => ({
  id: repo.id,
  name: repo.name,
  path_with_namespace: repo.fullName,
  web_url: `${repo.world.url}/${repo.fullName}`,
  namespace: { full_path: repo.owner.login, kind: repo.owner.type === "User" ? "user" : "group" },
  default_branch: "main",
  created_at: iso(repo.createdAt),
  archived: repo.archived,
  issues_enabled: repo.hasIssues,
  merge_requests_enabled: repo.hasPulls,
});

export const titleOf = ({ title, draft }) => draft ? `Draft: ${title}` : title;

export const itemRow = (item, state) => ({
  id: item.id,
  iid: item.number,
  project_id: item.repo.id,
  title: titleOf(state),
  description: state.body,
  state: state.status,
  created_at: iso(item.createdAt),
  updated_at: iso(state.updatedAt),
  closed_at: state.status === "closed" ? iso(state.closedAt) : null,
  labels: state.labels,
  author: userRow(item.author),
  assignees: state.assignees.map(userRow),
  ...item.isPull
    ? {
      merged_at: state.status === "merged" ? iso(state.closedAt) : null,
      prepared_at: iso(state.preparedAt ?? null),
      draft: state.draft,
      sha: state.sha,
      source_branch: item.branch,
      target_branch: state.base,
      source_project_id: item.headRepo.deleted ? null : item.headRepo.id,
      target_project_id: item.repo.id,
      reviewers: state.reviewers.map(userRow),
    }
    : { issue_type: item.type.toLowerCase(), confidential: item.confidential },
});

export const positionRow = ({ path, line, side, base_sha, head_sha }) => ({
  position_type: "text",
  base_sha,
  head_sha,
  old_path: path,
  new_path: path,
  old_line: side === "old" ? line : null,
  new_line: side === "old" ? null : line,
});

export const noteRow = (note) => ({
  id: note.id,
  type: note.position ? "DiffNote" : null,
  body: note.body,
  author: userRow(note.author),
  created_at: iso(note.createdAt),
  updated_at: iso(note.updatedAt),
  system: note.system,
  internal: !!note.internal,
  imported: !!note.imported,
  position: note.position && positionRow(note.position),
});

const eventRow = ({ id, user, createdAt }) => ({ id, user: userRow(user), created_at: iso(createdAt) });

/** A label that has been deleted is `null`. */
export const labelEventRow = (event) => (
  { ...eventRow(event), label: event.label && { name: event.label }, action: event.action }
);

export const stateEventRow = (event) => ({ ...eventRow(event), state: event.state });

export const versionRow = ({ id, sha, createdAt }) => ({
  id,
  head_commit_sha: sha,
  created_at: iso(createdAt),
});

export const awardRow = ({ id, name, user }) => ({ id, name, user: userRow(user) });

/** GitLab never shows a hook's secrets. */
export const hookRow = ({ token, signing_token, ...hook }) => ({
  alert_status: "executable",
  token_present: !!token,
  signing_token_present: !!signing_token,
  ...hook,
});
