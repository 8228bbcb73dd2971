// Accounts and texts in GraphQL: what to ask for, and beside it how to read the answer.
import * as v from "valibot";
import { eachRow } from "../../odd-rows.ts";
import { Id, Time } from "../../payload.ts";
import { actorOf, appLogin } from "../rows.ts";

export const ACTOR =
  "fragment actor on Actor { __typename login ... on User { databaseId } ... on Bot { databaseId } }";

export const Actor = v.pipe(
  v.nullable(v.object({ __typename: v.string(), login: v.string(), databaseId: v.nullish(Id) })),
  v.transform((account) => {
    if (!account?.databaseId) return null;
    const { __typename: type, databaseId: id, login } = account;
    return actorOf({ id, type, login: type === "Bot" ? appLogin(login) : login });
  }),
);

/** Despite its name, `diff` is the whole text after the edit, so it is asked for only where it is needed. */
export const TEXT = `
  fragment text on Comment {
    body createdAt lastEditedAt editor { ...actor }
    userContentEdits(first: 100) {
      pageInfo { hasNextPage }
      nodes { editedAt editor { ...actor } diff @include(if: $revisions) }
    }
  }`;

export const Text = v.object({
  body: v.string(),
  createdAt: Time,
  lastEditedAt: v.nullable(Time),
  editor: Actor,
  /** Newest first. Once a text has been edited, its creation is listed too. `null` unless all can be read. */
  userContentEdits: v.fallback(
    v.nullable(v.object({
      pageInfo: v.object({ hasNextPage: v.boolean() }),
      nodes: v.array(v.object({ editedAt: Time, editor: Actor, diff: v.nullish(v.string()) })),
    })),
    null,
  ),
});
export type Text = v.InferOutput<typeof Text>;

export const LINE_COMMENTS = `
  comments(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { fullDatabaseId path line ...text }
  }`;

const LineComment = v.object({
  ...Text.entries,
  fullDatabaseId: v.pipe(v.string(), v.transform(Number), Id),
  path: v.string(),
  /** `null` once a push has outdated it, and for a comment on a whole file. */
  line: v.nullable(v.number()),
});

/** A comment, or a review, which alone has the fields after the text's. */
export const Remark = v.object({
  ...Text.entries,
  id: v.optional(v.string()),
  state: v.optional(v.pipe(v.string(), v.toLowerCase())),
  submittedAt: v.nullish(Time),
  comments: v.optional(
    v.object({
      pageInfo: v.object({ hasNextPage: v.boolean(), endCursor: v.nullish(v.string()) }),
      nodes: eachRow(LineComment),
    }),
    { pageInfo: { hasNextPage: false }, nodes: [] },
  ),
});
export type Remark = v.InferOutput<typeof Remark>;
