// An item's text, labels and history in one query, so that they all show the same moment.
import * as v from "valibot";
import type { Actor } from "../../gate/event.ts";
import { isoSecond, SECOND } from "../../system/clock.ts";
import { Id, Time } from "../payload.ts";
import type { GitHubApi } from "./api.ts";
import { Label } from "./rows.ts";

const EVENTS = "LABELED_EVENT, UNLABELED_EVENT, CLOSED_EVENT, REOPENED_EVENT, RENAMED_TITLE_EVENT";
const STEP = "id createdAt actor { ...actor }";
const LABEL_STEPS = `
  __typename
  ... on LabeledEvent { ${STEP} label { name } }
  ... on UnlabeledEvent { ${STEP} label { name } }`;
/** `ownEvent` and `ownType` are the step that only issues, or only pull requests, have. */
const item = (ownEvent: string, ownType: string): string => `
  ...text title closedAt author { ...actor } labels(first: 100) { nodes { name } }
  timelineItems(first: 100, since: $since, itemTypes: [${EVENTS}, ${ownEvent}]) {
    pageInfo { hasNextPage }
    nodes {
      ${LABEL_STEPS}
      ... on ClosedEvent { ${STEP} }
      ... on ReopenedEvent { ${STEP} }
      ... on RenamedTitleEvent { ${STEP} }
      ... on ${ownType} { ${STEP} }
    }
  }
  labelSteps: timelineItems(last: 100, itemTypes: [LABELED_EVENT, UNLABELED_EVENT]) {
    pageInfo { hasPreviousPage }
    nodes { ${LABEL_STEPS} }
  }`;
const QUERY = `
  query ($repo: ID!, $number: Int!, $since: DateTime!, $remarks: [ID!]!) {
    repo: node(id: $repo) {
      ... on Repository {
        nameWithOwner
        item: issueOrPullRequest(number: $number) {
          ... on Issue { ${item("TRANSFERRED_EVENT", "TransferredEvent")} }
          ... on PullRequest {
            ${item("BASE_REF_CHANGED_EVENT", "BaseRefChangedEvent")}
            headRefOid headRefName baseRefName headRepository { databaseId nameWithOwner }
          }
        }
      }
    }
    remarks: nodes(ids: $remarks) { ...text ... on PullRequestReview { state } }
  }
  fragment text on Comment {
    body createdAt lastEditedAt editor { ...actor }
    userContentEdits(first: 100) { pageInfo { hasNextPage } nodes { editedAt editor { ...actor } } }
  }
  fragment actor on Actor { __typename login ... on User { databaseId } ... on Bot { databaseId } }`;

const Account = v.pipe(
  v.nullable(v.object({ __typename: v.string(), login: v.string(), databaseId: v.nullish(Id) })),
  v.transform((account): Actor | null => {
    if (!account?.databaseId || account.login === "ghost") return null;
    const { databaseId: id, login } = account;
    // GraphQL leaves out the suffix that an App's login has everywhere else.
    return account.__typename === "Bot"
      ? { id, login: login.replace(/(\[bot\])?$/, "[bot]"), bot: true }
      : { id, login };
  }),
);
const pageInfo = v.object({ hasNextPage: v.boolean() });

const Text = v.object({
  body: v.string(),
  createdAt: Time,
  lastEditedAt: v.nullable(Time),
  editor: Account,
  userContentEdits: v.nullable(
    v.object({ pageInfo, nodes: v.array(v.object({ editedAt: Time, editor: Account })) }),
  ),
});
export type Text = v.InferOutput<typeof Text>;

const Step = v.pipe(
  v.object({
    __typename: v.string(),
    id: v.string(),
    createdAt: Time,
    actor: Account,
    // `null` once the label has been deleted.
    label: v.pipe(v.nullish(Label), v.transform((name) => name ?? undefined)),
  }),
  v.transform(({ __typename, createdAt: at, ...step }) => (
    { ...step, at, kind: __typename.replace(/(Title)?Event$/, "").toLowerCase() }
  )),
);

/** The whole history, where one step that GitHub cannot show must not block every later request. */
const LabelSteps = v.pipe(
  v.array(v.nullable(Step)),
  v.transform((steps) => steps.filter((step) => step !== null)),
);

const ItemState = v.object({
  ...Text.entries,
  title: v.string(),
  closedAt: v.nullable(Time),
  author: Account,
  labels: v.object({ nodes: v.array(Label) }),
  timelineItems: v.object({ pageInfo, nodes: v.array(Step) }),
  labelSteps: v.object({ pageInfo: v.object({ hasPreviousPage: v.boolean() }), nodes: LabelSteps }),
  headRefOid: v.optional(v.string()),
  headRefName: v.optional(v.string(), ""),
  baseRefName: v.optional(v.string(), ""),
  headRepository: v.nullish(v.object({ databaseId: Id, nameWithOwner: v.string() })),
});
export type ItemState = v.InferOutput<typeof ItemState>;

const Result = v.object({
  repo: v.nullable(v.object({ nameWithOwner: v.string(), item: v.nullable(ItemState) })),
  remarks: v.array(v.nullable(v.object({ ...Text.entries, state: v.optional(v.string()) }))),
});

/** `repo` and `remark`, a comment or a review, are node ids. The timeline starts at `since`. */
export function queryItem(
  api: GitHubApi,
  { repo, remark }: { repo: string; remark?: string },
  number: number,
  since: number,
): Promise<v.InferOutput<typeof Result>> {
  const variables = { repo, number, since: isoSecond(since - SECOND), remarks: remark ? [remark] : [] };
  return api.graphql(QUERY, variables, Result, { paced: true });
}
