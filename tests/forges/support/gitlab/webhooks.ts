// Payloads follow GitLab's page "Webhook events".
import { positionRow, titleOf } from "./rows.ts";

const stamp = (time) => new Date(time).toISOString().replace(/T(.{8}).*/, " $1 UTC");
const user = ({ id, login }) => ({ id, name: login, username: login, email: "[REDACTED]" });
const titled = (labels) => labels.map((title, id) => ({ id, title, type: "ProjectLabel" }));
const project = (repo) => ({ id: repo.id, name: repo.name, path_with_namespace: repo.fullName });

/** The keys of `changes`, each with how to read it from an item's state. */
const CHANGES = Object.entries({
  title: titleOf,
  description: (state) => state.body,
  draft: (state) => state.draft,
  target_branch: (state) => state.base,
  state_id: (state) => ["opened", "closed", "merged"].indexOf(state.status) + 1,
  updated_at: (state) => stamp(state.updatedAt),
  labels: (state) => titled(state.labels),
  assignees: (state) => state.assignees.map(user),
  reviewers: (state) => state.reviewers?.map(user),
});

const attributes = (item, { state } = item) => ({
  id: item.id,
  iid: item.number,
  title: titleOf(state),
  description: state.body,
  author_id: item.author.id,
  state: state.status,
  created_at: stamp(item.createdAt),
  updated_at: stamp(state.updatedAt),
  labels: titled(state.labels),
  ...item.isPull
    ? {
      draft: state.draft,
      source_branch: item.branch,
      target_branch: state.base,
      source_project_id: item.headRepo.deleted ? null : item.headRepo.id,
      target_project_id: item.repo.id,
      source: item.headRepo.deleted ? null : project(item.headRepo),
      target: project(item.repo),
      last_commit: { id: state.sha },
    }
    : { type: item.type, confidential: item.confidential },
});

const delivery = (event, kind, action, item, by, fields) => ({
  event,
  action,
  guid: item.world.guid(),
  at: item.actedAt,
  by,
  repo: item.repo,
  item,
  payload: { object_kind: kind, event_type: kind, user: user(by), project: project(item.repo), ...fields },
});

export function changeDelivery(item, action, by, before = item.state, more = {}) {
  const changes = CHANGES.map(([key, read]) => [key, { previous: read(before), current: read(item.state) }])
    .filter(([, { previous, current }]) => JSON.stringify(previous) !== JSON.stringify(current));
  const [event, kind] = item.isPull ? ["Merge Request Hook", "merge_request"] : [
    item.confidential ? "Confidential Issue Hook" : "Issue Hook",
    item.type === "Issue" ? "issue" : "work_item",
  ];
  return delivery(event, kind, action, item, by, {
    object_attributes: { ...attributes(item), action, ...more },
    labels: titled(item.state.labels),
    assignees: item.state.assignees.map(user),
    reviewers: item.state.reviewers?.map(user),
    changes: Object.fromEntries(changes),
  });
}

export function noteDelivery(note, action, by) {
  const { item } = note;
  const event = item.confidential || note.internal ? "Confidential Note Hook" : "Note Hook";
  const sent = delivery(event, "note", action, item, by, {
    object_attributes: {
      id: note.id,
      note: note.body,
      type: note.position ? "DiffNote" : null,
      position: note.position ? positionRow(note.position) : null,
      noteable_type: item.isPull ? "MergeRequest" : "Issue",
      author_id: note.author.id,
      created_at: stamp(note.createdAt),
      updated_at: stamp(note.updatedAt),
      system: false,
      action,
    },
    [item.isPull ? "merge_request" : "issue"]: attributes(item),
  });
  return Object.assign(sent, { comment: note, commentId: note.id });
}
