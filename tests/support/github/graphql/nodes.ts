// The objects that queries walk. A field that is a function is resolved only when asked for.
import { type Caller, canSee } from "../credentials.ts";
import type { Account } from "../model/account.ts";
import { Comment } from "../model/comment.ts";
import { seconds, timestamp, type View } from "../model/history.ts";
import { type IssueEvent, Item } from "../model/item.ts";
import { LineComment } from "../model/line-comment.ts";
import { listItems, phaseOf, shown } from "../model/lists.ts";
import type { Pull } from "../model/pull.ts";
import { type Label, Repo } from "../model/repo.ts";
import type { Review } from "../model/review.ts";
import { Team } from "../model/team.ts";
import type { Text } from "../model/text.ts";
import { association, htmlUrl, pullId } from "../rest/rows.ts";
import { connection, TypedError } from "./connection.ts";
import { mutations } from "./mutations.ts";

export type Context = { view: View; caller: Caller; connections: number };

/** By REST event type: the GraphQL type, and its name in `itemTypes`. */
const TIMELINE = {
  labeled: ["LabeledEvent", "LABELED_EVENT"],
  unlabeled: ["UnlabeledEvent", "UNLABELED_EVENT"],
  closed: ["ClosedEvent", "CLOSED_EVENT"],
  reopened: ["ReopenedEvent", "REOPENED_EVENT"],
  renamed: ["RenamedTitleEvent", "RENAMED_TITLE_EVENT"],
  transferred: ["TransferredEvent", "TRANSFERRED_EVENT"],
  base_ref_changed: ["BaseRefChangedEvent", "BASE_REF_CHANGED_EVENT"],
  merged: ["MergedEvent", "MERGED_EVENT"],
  ready_for_review: ["ReadyForReviewEvent", "READY_FOR_REVIEW_EVENT"],
  convert_to_draft: ["ConvertToDraftEvent", "CONVERT_TO_DRAFT_EVENT"],
  assigned: ["AssignedEvent", "ASSIGNED_EVENT"],
  unassigned: ["UnassignedEvent", "UNASSIGNED_EVENT"],
  review_requested: ["ReviewRequestedEvent", "REVIEW_REQUESTED_EVENT"],
  review_request_removed: ["ReviewRequestRemovedEvent", "REVIEW_REQUEST_REMOVED_EVENT"],
  review_dismissed: ["ReviewDismissedEvent", "REVIEW_DISMISSED_EVENT"],
  head_ref_force_pushed: ["HeadRefForcePushedEvent", "HEAD_REF_FORCE_PUSHED_EVENT"],
};

export const root = {
  ...mutations,
  viewer: (_, { caller, view }: Context) => actorNode(caller.account ?? view.world.app.bot, view),
  repository: ({ owner, name }, context: Context) =>
    repoNode(context.view.world.repoNames.get(`${owner}/${name}`.toLowerCase()), context) ??
      notFound(`a Repository with the name '${owner}/${name}'`),
  node: ({ id }, context: Context) => nodeById(id, context),
  nodes: ({ ids }, context: Context) =>
    ids.length > 100
      ? new TypedError(
        "ARGUMENT_LIMIT",
        `You may not provide more than 100 node ids; you provided ${ids.length}.`,
      )
      : ids.map((id: string) => nodeById(id, context)),
};

const notFound = (what: string) => new TypedError("NOT_FOUND", `Could not resolve to ${what}.`);

function nodeById(id: string, context: Context) {
  return anyNode(context.view.world.nodes.get(id), context) ??
    notFound(`a node with the global id of '${id}'`);
}

function anyNode(thing, context: Context) {
  if (!thing || thing instanceof Repo) return repoNode(thing, context);
  const item = thing instanceof Item ? thing : thing.item;
  if (!isReachable(item.repo, context) || !isShown(item, context.view)) return null;
  if (thing === item) return itemNode(item, context);
  if (!thing.stateIn(context.view)) return null;
  if (thing instanceof LineComment) return lineCommentNode(thing, context);
  return thing instanceof Comment ? commentNode(thing, context) : reviewNode(thing, context);
}

function isReachable(repo: Repo, { caller, view }: Context) {
  return canSee(caller, repo, view) && !repo.history.in(view)!.blocked;
}

function isShown(item: Item | undefined, view: View) {
  return item?.stateIn(view) && item.repo.history.in(view)![item.isPull ? "hasPulls" : "hasIssues"];
}

function actorNode(account: Account, view: View) {
  const login = account.appSlug ?? account.loginIn(view)?.replace(/\[bot\]$/, "");
  return login ? { __typename: account.type, id: account.nodeId, databaseId: account.id, login } : null;
}

const labelNode = ({ id, name, color }: Label) => ({ id: `LA_${id}`, name, color });

function repoNode(repo: Repo | undefined, context: Context) {
  if (!repo || !isReachable(repo, context)) return null;
  const { view } = context;
  const state = repo.history.in(view)!;
  const items = (pulls: boolean) =>
    connection(
      ({ orderBy, states }) =>
        !(pulls ? state.hasPulls : state.hasIssues) ? [] : listItems(repo, view, {
          pulls,
          states: states?.map((name: string) => name.toLowerCase()) ?? ["open", "closed", "merged"],
          byUpdate: orderBy?.field === "UPDATED_AT",
          descending: orderBy?.direction === "DESC",
        }),
      itemNode,
    );
  const numbered = (what: string, pulls?: boolean) => ({ number }) => {
    const item = repo.items[number - 1];
    const fits = isShown(item, view) && item.isPull === (pulls ?? item.isPull);
    return fits ? itemNode(item, context) : notFound(`${what} with the number of ${number}`);
  };
  return {
    __typename: "Repository",
    id: repo.nodeId,
    databaseId: repo.id,
    name: state.name,
    nameWithOwner: () => repo.fullNameIn(view),
    url: () => `${view.world.webUrl}/${repo.fullNameIn(view)}`,
    owner: () => actorNode(state.owner, view),
    isPrivate: state.private,
    isArchived: state.archived,
    isFork: repo.parent !== undefined,
    hasIssuesEnabled: state.hasIssues,
    pushedAt: () => timestamp(state.pushedAt),
    issues: items(false),
    pullRequests: items(true),
    issue: numbered("an Issue", false),
    pullRequest: numbered("a PullRequest", true),
    issueOrPullRequest: numbered("an issue or pull request"),
  };
}

/** What items, comments and reviews share. Once a body is edited, its creation is listed as an edit too. */
function authoredNode(
  thing: Item | Comment | Review | LineComment,
  repo: Repo,
  text: Text,
  context: Context,
) {
  const { view } = context;
  const edits = text.revisions.length > 1 ? text.revisions : [];
  return {
    id: thing.nodeId,
    databaseId: thing.id,
    fullDatabaseId: () => String(thing.id),
    body: text.body ?? "",
    createdAt: () => timestamp(thing.createdAt),
    updatedAt: () => timestamp(text.revisions[0].at),
    author: () => actorNode(thing.author, view),
    authorAssociation: () => association(thing.author, repo, view),
    repository: () => repoNode(repo, context),
    lastEditedAt: () => timestamp(edits[0]?.at),
    editor: () => edits[0] && actorNode(edits[0].editor, view),
    isMinimized: thing.minimized ?? false,
    includesCreatedEdit: edits.length > 0,
    userContentEdits: connection(() => edits, (edit) => ({
      id: `UCE_${thing.id}_${edits.length - edits.indexOf(edit)}`,
      createdAt: timestamp(edit.at),
      updatedAt: timestamp(edit.at),
      editedAt: timestamp(edit.at),
      editor: actorNode(edit.editor, view),
      diff: edit.body,
    })),
  };
}

function itemNode(item: Item, context: Context) {
  const { view } = context;
  const state = item.stateIn(view);
  return Object.assign(authoredNode(item, item.repo, state, context), {
    __typename: item.isPull ? "PullRequest" : "Issue",
    number: item.number,
    title: state.title,
    url: () => htmlUrl(item, view),
    state: phaseOf(state).toUpperCase(),
    stateReason: state.reason?.toUpperCase(),
    closed: !state.open,
    closedAt: () => timestamp(state.closedAt),
    updatedAt: () => timestamp(state.updatedAt),
    labels: connection(() => state.labels, labelNode),
    comments: connection(() => present(item.comments, view), commentNode),
    timelineItems: connection((filter) => timeline(item, view, filter), (entry) => entry.node(context)),
  }, item.isPull ? pullFields(item as Pull, state, context) : undefined);
}

function pullFields(pull: Pull, state, context: Context) {
  return {
    databaseId: pullId(pull),
    fullDatabaseId: () => String(pullId(pull)),
    isDraft: state.draft,
    merged: state.merge !== undefined,
    mergedAt: () => state.merge && timestamp(state.closedAt),
    headRefOid: state.sha,
    headRefName: pull.branch,
    baseRefOid: pull.baseSha,
    baseRefName: state.base,
    isCrossRepository: pull.headRepo !== pull.repo,
    headRepository: () =>
      pull.headRepo !== pull.repo && context.view.world.quirks.forksRefused
        ? new TypedError("FORBIDDEN", "Resource protected by organization SAML enforcement.")
        : repoNode(pull.headRepo, context),
    baseRepository: () => repoNode(pull.repo, context),
    reviews: connection(() => present(pull.reviews, context.view), reviewNode),
    reviewThreads: connection(() => threadsOf(pull, context.view), threadNode),
  };
}

function threadsOf(pull: Pull, view: View) {
  const openingOf = (comment: LineComment) => comment.replyTo ? openingOf(comment.replyTo) : comment;
  return [...Map.groupBy(present(pull.reviews.flatMap(({ comments }) => comments), view), openingOf)];
}

const threadNode = ([opening, comments], { view }: Context) => ({
  path: opening.path,
  line: opening.lineIn(view),
  originalLine: opening.line,
  diffSide: opening.side === "old" ? "LEFT" : "RIGHT",
  isResolved: opening.resolved,
  comments: connection(() => comments, lineCommentNode),
});

function commentNode(comment: Comment, context: Context) {
  const { item } = comment;
  return Object.assign(authoredNode(comment, item.repo, comment.stateIn(context.view)!, context), {
    __typename: "IssueComment",
    issue: () => itemNode(item, context),
    pullRequest: () => item.isPull ? itemNode(item, context) : null,
  });
}

function reviewNode(review: Review, context: Context) {
  const state = review.stateIn(context.view)!;
  return Object.assign(authoredNode(review, review.item.repo, state, context), {
    __typename: "PullRequestReview",
    state: state.state.toUpperCase(),
    submittedAt: timestamp(state.submittedAt),
    commit: { oid: state.sha },
    pullRequest: () => itemNode(review.item, context),
    comments: connection(() => present(review.comments, context.view), lineCommentNode),
  });
}

function lineCommentNode(comment: LineComment, context: Context) {
  const { view } = context;
  return Object.assign(authoredNode(comment, comment.item.repo, comment.stateIn(view)!, context), {
    __typename: "PullRequestReviewComment",
    updatedAt: () => timestamp(comment.updatedAtIn(view)),
    path: comment.path,
    line: comment.lineIn(view),
    originalLine: comment.line,
    diffHunk: comment.hunk,
    pullRequest: () => itemNode(comment.item, context),
    pullRequestReview: () => reviewNode(comment.review, context),
  });
}

function reviewerNode(reviewer: Account | Team, view: View) {
  if (!(reviewer instanceof Team)) return actorNode(reviewer, view);
  return { __typename: "Team", slug: reviewer.slug, combinedSlug: reviewer.fullName };
}

function eventNode(event: IssueEvent, { view }: Context) {
  return {
    __typename: TIMELINE[event.type][0],
    id: event.nodeId,
    createdAt: timestamp(event.createdAt),
    // Nothing says that GraphQL names the assigner, so it too gives the assignee.
    actor: actorNode(event.assignee ?? event.actor, view),
    assignee: event.assignee && actorNode(event.assignee, view),
    requestedReviewer: event.reviewer && reviewerNode(event.reviewer, view),
    previousRefName: event.retarget?.from,
    currentRefName: event.retarget?.to,
    label: event.label && labelNode(event.label),
    previousTitle: event.rename?.from,
    currentTitle: event.rename?.to,
    afterCommit: event.commit && { oid: event.commit },
  };
}

const present = (things, view: View) => things.filter((thing) => thing.stateIn(view));

function timeline(item: Item, view: View, { itemTypes, since }) {
  const entry = (row, type: string, toNode) => ({
    row,
    type,
    node: (context: Context) => toNode(row, context),
  });
  const from = since ? seconds(Date.parse(since)) : -Infinity;
  return [
    ...shown(item.events, view).map((event) => entry(event, TIMELINE[event.type][1], eventNode)),
    ...present(item.comments, view).map((comment) => entry(comment, "ISSUE_COMMENT", commentNode)),
    ...present(item.reviews ?? [], view).map((review) => entry(review, "PULL_REQUEST_REVIEW", reviewNode)),
  ]
    .filter(({ row, type }) => (itemTypes?.includes(type) ?? true) && seconds(row.createdAt) >= from)
    .sort((a, b) => a.row.createdAt - b.row.createdAt || a.row.id - b.row.id);
}
