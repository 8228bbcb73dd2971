// The JSON that REST answers and webhook payloads are made of, each as a view shows it.
import type { Account } from "../model/account.ts";
import type { Comment } from "../model/comment.ts";
import { timestamp, type View } from "../model/history.ts";
import type { IssueEvent, Item } from "../model/item.ts";
import type { LineComment } from "../model/line-comment.ts";
import type { Pull } from "../model/pull.ts";
import type { Activity, Label, Repo } from "../model/repo.ts";
import type { Review } from "../model/review.ts";
import { Team } from "../model/team.ts";
import * as filler from "./filler.ts";

export const apiUrl = (repo: Repo, view: View) => `${view.world.url}/repos/${repo.fullNameIn(view)}`;

export function htmlUrl(item: Item, view: View) {
  return `${view.world.webUrl}/${item.repo.fullNameIn(view)}/${
    item.isPull ? "pull" : "issues"
  }/${item.number}`;
}

export function userRow(account: Account | undefined, view: View) {
  const login = account?.loginIn(view);
  if (!account || !login) return null;
  const html_url = account.appSlug ? `${view.world.webUrl}/apps/${account.appSlug}` : filler.LINK;
  return { ...filler.USER, login, id: account.id, node_id: account.nodeId, type: account.type, html_url };
}

export function teamRow({ id, slug }: Team) {
  return {
    ...filler.TEAM,
    id,
    node_id: `T_${id}`,
    slug,
    name: slug.toUpperCase(),
    permission: "pull",
    type: "organization",
  };
}

/** A deleted reviewer is left out. */
export function reviewerFields(reviewer: Account | Team, view: View) {
  if (reviewer instanceof Team) return { requested_team: teamRow(reviewer) };
  return { requested_reviewer: userRow(reviewer, view) ?? undefined };
}

export function repoRow(repo: Repo, view: View) {
  const state = repo.history.in(view)!;
  const fullName = repo.fullNameIn(view);
  return {
    ...filler.REPO,
    id: repo.id,
    node_id: repo.nodeId,
    name: state.name,
    full_name: fullName,
    owner: userRow(state.owner, view),
    private: state.private,
    fork: repo.parent !== undefined,
    archived: state.archived,
    has_issues: state.hasIssues,
    has_pull_requests: state.hasPulls,
    url: apiUrl(repo, view),
    html_url: `${view.world.webUrl}/${fullName}`,
    created_at: timestamp(repo.createdAt),
    pushed_at: timestamp(state.pushedAt) ?? filler.LONG_AGO,
  };
}

export function labelRow(label: Label, repo: Repo, view: View) {
  return {
    ...label,
    node_id: `LA_${label.id}`,
    url: `${apiUrl(repo, view)}/labels/${encodeURIComponent(label.name)}`,
    description: "",
    default: false,
    archived_at: null,
    archived_by: null,
  };
}

/** Any collaborator is COLLABORATOR, write access or not. */
export function association(account: Account, repo: Repo, view: View) {
  const { owner, roles } = repo.history.in(view)!;
  if (account === owner) return "OWNER";
  return (roles.get(account)?.role ?? "none") === "none" ? "NONE" : "COLLABORATOR";
}

function itemFields(item: Item, view: View) {
  const state = item.history.in(view);
  return {
    node_id: item.nodeId,
    number: item.number,
    html_url: htmlUrl(item, view),
    title: state.title,
    body: state.body,
    state: state.open ? "open" : "closed",
    user: userRow(item.author, view),
    author_association: association(item.author, item.repo, view),
    labels: state.labels.map((label) => labelRow(label, item.repo, view)),
    assignees: state.assignees.map((account) => userRow(account, view)).filter(Boolean),
    locked: item.locked,
    created_at: timestamp(item.createdAt),
    updated_at: timestamp(state.updatedAt),
    closed_at: timestamp(state.closedAt),
    draft: state.draft,
  };
}

export function issueRow(item: Item, view: View) {
  const state = item.history.in(view);
  const repoUrl = apiUrl(item.repo, view);
  return {
    ...filler.ISSUE,
    ...itemFields(item, view),
    id: item.id,
    url: `${repoUrl}/issues/${item.number}`,
    repository_url: repoUrl,
    comments: state.commentCount,
    state_reason: item.isPull ? null : state.reason ?? null,
    pull_request: !item.isPull ? undefined : {
      url: `${repoUrl}/pulls/${item.number}`,
      html_url: htmlUrl(item, view),
      diff_url: filler.LINK,
      patch_url: filler.LINK,
      merged_at: state.merge ? timestamp(state.closedAt) : null,
    },
  };
}

function branchRow(repo: Repo, ref: string, sha: string, view: View) {
  const { owner, deleted } = repo.history.in(view)!;
  const label = `${owner.loginIn(view)}:${ref}`;
  return { label, ref, sha, user: userRow(owner, view), repo: deleted ? null : repoRow(repo, view) };
}

/** A pull request has one id as an issue and another as a pull request. */
export const pullId = (pull: Pull) => pull.id + 500_000_000;

export function pullRow(pull: Pull, view: View) {
  const state = pull.history.in(view);
  const repoUrl = apiUrl(pull.repo, view);
  return {
    ...filler.PULL,
    ...itemFields(pull, view),
    id: pullId(pull),
    url: `${repoUrl}/pulls/${pull.number}`,
    issue_url: `${repoUrl}/issues/${pull.number}`,
    head: branchRow(pull.headRepo, pull.branch, state.sha, view),
    base: branchRow(pull.repo, state.base, pull.baseSha, view),
    merged_at: state.merge ? timestamp(state.closedAt) : null,
    merge_commit_sha: state.merge?.sha ?? null,
  };
}

export function pullDetailRow(pull: Pull, view: View) {
  const { merge, commentCount } = pull.history.in(view);
  return Object.assign(pullRow(pull, view), filler.PULL_DETAIL, {
    comments: commentCount,
    merged: merge !== undefined,
    merged_by: userRow(merge?.by, view),
  });
}

/** The `actor` of an assignment is the assignee. Only `assigner` says who did it. */
export function eventRow(event: IssueEvent, view: View) {
  const { actor, assignee, reviewer } = event;
  const isHidden = reviewer instanceof Team && view.world.quirks.teamsHidden;
  return {
    id: event.id,
    node_id: event.nodeId,
    url: `${apiUrl(event.item.repo, view)}/issues/events/${event.id}`,
    actor: userRow(assignee ?? actor, view),
    ...assignee && { assignee: userRow(assignee, view), assigner: userRow(actor, view) },
    ...reviewer && { review_requester: userRow(actor, view), ...!isHidden && reviewerFields(reviewer, view) },
    event: event.type,
    commit_id: event.commit ?? null,
    commit_url: event.commit ? filler.LINK : null,
    created_at: timestamp(event.createdAt),
    label: event.label && { name: event.label.name, color: event.label.color },
    rename: event.rename,
    dismissed_review: event.dismissal,
    performed_via_github_app: null,
  };
}

export function commentRow(comment: Comment, view: View) {
  const { item, id, author } = comment;
  const { body, revisions } = comment.history.in(view)!;
  const repoUrl = apiUrl(item.repo, view);
  return {
    id,
    node_id: comment.nodeId,
    url: `${repoUrl}/issues/comments/${id}`,
    html_url: `${htmlUrl(item, view)}#issuecomment-${id}`,
    issue_url: `${repoUrl}/issues/${item.number}`,
    user: userRow(author, view),
    author_association: association(author, item.repo, view),
    body,
    created_at: timestamp(comment.createdAt),
    updated_at: timestamp(revisions[0].at),
  };
}

export function reviewRow(review: Review, view: View) {
  const { item, id, author } = review;
  const { body, state, sha, submittedAt } = review.history.in(view)!;
  const html = `${htmlUrl(item, view)}#pullrequestreview-${id}`;
  const pullUrl = `${apiUrl(item.repo, view)}/pulls/${item.number}`;
  return {
    id,
    node_id: review.nodeId,
    html_url: html,
    pull_request_url: pullUrl,
    user: author.appSlug
      ? { ...userRow(author, view), login: `${author.appSlug}[bot]` }
      : userRow(author, view),
    author_association: association(author, item.repo, view),
    body: body ?? "",
    state: state.toUpperCase(),
    commit_id: sha,
    submitted_at: timestamp(submittedAt) ?? undefined,
    _links: { html: { href: html }, pull_request: { href: pullUrl } },
  };
}

export function lineCommentRow(comment: LineComment, view: View) {
  const { item, id, author, sha } = comment;
  const repoUrl = apiUrl(item.repo, view);
  const url = `${repoUrl}/pulls/comments/${id}`;
  const html = `${htmlUrl(item, view)}#discussion_r${id}`;
  const pullUrl = `${repoUrl}/pulls/${item.number}`;
  const line = comment.lineIn(view);
  return {
    id,
    node_id: comment.nodeId,
    url,
    html_url: html,
    pull_request_url: pullUrl,
    pull_request_review_id: comment.review.id,
    in_reply_to_id: comment.replyTo?.id,
    user: userRow(author, view),
    author_association: association(author, item.repo, view),
    body: comment.history.in(view)!.body,
    path: comment.path,
    line,
    original_line: comment.line,
    diff_hunk: "@@ -1 +1 @@",
    commit_id: sha,
    original_commit_id: sha,
    created_at: timestamp(comment.createdAt),
    updated_at: timestamp(comment.updatedAtIn(view)),
    _links: { self: { href: url }, html: { href: html }, pull_request: { href: pullUrl } },
  };
}

export function activityRow({ id, before, after, ref, type, actor, createdAt }: Activity, view: View) {
  return {
    id,
    node_id: `PSH_${id}`,
    before,
    after,
    ref,
    timestamp: timestamp(createdAt),
    activity_type: type,
    actor: userRow(actor, view),
  };
}
