// An item's text, labels and history in one query, so that they all show the same moment.
import * as v from "valibot";
import type { Event } from "../../../gate/event.ts";
import { isoSecond, SECOND } from "../../../system/clock.ts";
import type { Schema } from "../../client.ts";
import { type OddRow, sortedRows } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import type { GitHubApi } from "../api.ts";
import type { Clues } from "../clues.ts";
import { Label } from "../rows.ts";
import { ACTOR, Actor, LINE_COMMENTS, Remark, TEXT, Text } from "./nodes.ts";

/** The kinds of step, by GraphQL's type: those of all items, of issues alone and of pull requests alone. */
const SHARED_STEPS = {
  LabeledEvent: "labeled",
  UnlabeledEvent: "unlabeled",
  ClosedEvent: "closed",
  ReopenedEvent: "reopened",
  RenamedTitleEvent: "renamed",
};
const ISSUE_STEPS = {
  AssignedEvent: "assigned",
  UnassignedEvent: "unassigned",
  TransferredEvent: "transferred",
};
const PULL_STEPS = {
  BaseRefChangedEvent: "retargeted",
  HeadRefForcePushedEvent: "forcePushed",
  ReadyForReviewEvent: "ready",
  ConvertToDraftEvent: "drafted",
  // Without `requestedReviewer`: a team there fails the query for a credential that may not see teams.
  ReviewRequestedEvent: "reviewRequested",
  ReviewRequestRemovedEvent: "reviewUnrequested",
};
const STEP_KINDS: Record<string, string> = { ...SHARED_STEPS, ...ISSUE_STEPS, ...PULL_STEPS };
const STEP_DETAILS: Record<string, string> = {
  LabeledEvent: "label { name }",
  UnlabeledEvent: "label { name }",
  RenamedTitleEvent: "previousTitle",
  BaseRefChangedEvent: "previousRefName",
};

function timeline(types: string[], filter: string): string {
  const itemTypes = types.map((type) => type.replace(/\B[A-Z]/g, "_$&").toUpperCase());
  const fields = types.map((type) =>
    `... on ${type} { id createdAt actor { ...actor } ${STEP_DETAILS[type] ?? ""} }`
  );
  return `timelineItems(last: 100, itemTypes: [${itemTypes}] ${filter}) {
    pageInfo { hasPreviousPage }
    nodes { __typename ${fields.join(" ")} }
  }`;
}

const item = (ownSteps: object): string => `
  ...text title closedAt author { ...actor } labels(first: 100) { nodes { name } }
  steps: ${timeline(Object.keys({ ...SHARED_STEPS, ...ownSteps }), "since: $since")}
  labelSteps: ${timeline(["LabeledEvent", "UnlabeledEvent"], "")}`;

const QUERY = `
  query ($repo: ID!, $number: Int!, $since: DateTime!, $remarks: [ID!]!, $after: String,
    $reviewed: Boolean!, $revisions: Boolean!) {
    repo: node(id: $repo) {
      ... on Repository {
        nameWithOwner
        item: issueOrPullRequest(number: $number) {
          ... on Issue { ${item(ISSUE_STEPS)} }
          ... on PullRequest {
            ${item(PULL_STEPS)}
            isDraft headRefOid headRefName baseRefName headRepository { databaseId nameWithOwner pushedAt }
          }
        }
      }
    }
    remarks: nodes(ids: $remarks) {
      ...text
      ... on PullRequestReview @include(if: $reviewed) { id state submittedAt ${LINE_COMMENTS} }
    }
  }
  ${TEXT} ${ACTOR}`;

const MORE_LINE_COMMENTS = `
  query ($review: ID!, $after: String, $revisions: Boolean!) {
    review: node(id: $review) { ... on PullRequestReview { ${LINE_COMMENTS} } }
  }
  ${TEXT} ${ACTOR}`;

const ItemStep = v.pipe(
  v.object({
    __typename: v.string(),
    id: v.string(),
    createdAt: Time,
    actor: Actor,
    // `null` once the label has been deleted.
    label: v.nullish(Label),
    previousTitle: v.optional(v.string()),
    previousRefName: v.optional(v.string()),
  }),
  v.transform(({ __typename, createdAt, label, ...step }) => (
    { ...step, at: createdAt, kind: STEP_KINDS[__typename], label: label ?? undefined }
  )),
);
export type ItemStep = v.InferOutput<typeof ItemStep>;

/** GraphQL's word for a list. */
interface Connection<Node> {
  nodes: Node[];
  odd: OddRow[];
  hasPreviousPage: boolean;
}

const connection = <Node>(node: Schema<Node>): Schema<Connection<Node>> =>
  v.pipe(
    v.object({ nodes: sortedRows(node), pageInfo: v.optional(v.object({ hasPreviousPage: v.boolean() })) }),
    v.transform(({ nodes: { rows, odd }, pageInfo }) => (
      { nodes: rows, odd, hasPreviousPage: !!pageInfo?.hasPreviousPage }
    )),
  );

/** GitHub refuses a fork in an organisation with SAML or an IP allow list. Where these hide a change, that holds. */
const MAY_LACK = ["headRepository", "userContentEdits", "nodes"];

const ItemState = v.object({
  ...Text.entries,
  title: v.string(),
  closedAt: v.nullable(Time),
  author: Actor,
  labels: connection(Label),
  steps: connection(ItemStep),
  // The whole history, which only cross-checks the labels.
  labelSteps: connection(ItemStep),
  isDraft: v.optional(v.boolean()),
  headRefOid: v.optional(v.string()),
  headRefName: v.optional(v.string(), ""),
  baseRefName: v.optional(v.string(), ""),
  headRepository: v.nullish(
    v.object({ databaseId: Id, nameWithOwner: v.string(), pushedAt: v.nullable(Time) }),
  ),
});
export type ItemState = v.InferOutput<typeof ItemState>;

const Found = v.object({
  repo: v.nullable(v.object({ nameWithOwner: v.string(), item: v.nullable(ItemState) })),
  remarks: v.array(v.nullable(Remark)),
});
const MoreLineComments = v.object({ review: v.object({ comments: v.unwrap(Remark.entries.comments) }) });

export interface Snapshot {
  repoName: string;
  /** Its `steps` start a second before the event. */
  state: ItemState;
  /** The event's comment or review. */
  remark?: Remark;
}

/** With `revisions`, each text comes with its earlier forms. `undefined` if the item or the remark is not shown. */
export async function queryItem(
  api: GitHubApi,
  event: Event,
  { revisions = false } = {},
): Promise<Snapshot | undefined> {
  const clues = event.clues as Clues;
  const options = { paced: event.door === "poll", mayLack: MAY_LACK };
  const variables = {
    repo: clues.repo,
    number: event.item.number,
    since: isoSecond(event.at - SECOND),
    remarks: clues.remark ? [clues.remark] : [],
    // GitHub charges for all that a query could fetch.
    reviewed: event.kind === "review",
    revisions,
  };
  const { repo, remarks: [remark] } = await api.graphql(QUERY, variables, Found, options);
  // Finding the event's own remark also proves that this view is not from before the approval.
  if (!repo?.item || remark === null || remark?.state === "pending") return undefined;
  while (remark?.comments.pageInfo.hasNextPage) {
    const next = { review: remark.id, after: remark.comments.pageInfo.endCursor, revisions };
    const { review: { comments } } = await api.graphql(MORE_LINE_COMMENTS, next, MoreLineComments, options);
    remark.comments = { ...comments, nodes: [...remark.comments.nodes, ...comments.nodes] };
  }
  return { repoName: repo.nameWithOwner, state: repo.item, remark };
}
