// What the story and the model need to know of each forge, besides the words in tests/contract/forges.ts.
import { faults } from "../support/github/mod.ts";

const QUIRKS = ["labelsKeepUpdatedAt", "pushesKeepUpdatedAt", "reviewsKeepUpdatedAt", "lateCloseEvent"];

const tooMany = () => new Response("Retry later", { status: 429, headers: { "retry-after": "20" } });

function byDelivery(_kind, { commentId, reviewId, eventId }) {
  if (commentId) return `c${commentId}`;
  return reviewId ? `rv${reviewId}` : `e${eventId}`;
}

/** GitLab's deliveries name nothing, so this takes the row that the act has just added. */
function byLatestRow(kind, { deliveries = [] }, { labelEvents, stateEvents, notes }) {
  if (kind === "labeled" || kind === "unlabeled") return `l${labelEvents.at(-1).id}`;
  if (kind === "closed" || kind === "reopened") return `s${stateEvents.at(-1).id}`;
  const note = notes.at(-Math.max(1, deliveries.length));
  return `${note.system ? "n" : "c"}${note.id}`;
}

/**
 * - `cannot` lists what nobody does there, or what its simulator has no verb for.
 * - `nameOf` gives the end of the id that an act's job would have.
 * - `traits` are for the model. Each stands for a line in that forge's page of the manual.
 */
export const FORGES = {
  github: {
    cannot: [],
    strangersRole: "triage",
    limits: [{ status: 403 }, { status: 429, retryAfter: 20 }, { retryAfter: null }]
      .map((limit) => () => faults.rateLimited(limit)),
    quirks: ({ chance }) => ({
      ...Object.fromEntries(QUIRKS.map((name) => [name, chance(0.25)])),
      activityForbidden: chance(0.05),
    }),
    // Small pages stand for long lists. Not for reviews, where postern relies on getting the 100 that it asks for.
    pageSize: (path, small) => path.endsWith("/reviews") ? 100 : small,
    nameOf: byDelivery,
    traits: { needsRemark: true, showsEditors: true, pushesAreUnlisted: true },
  },
  gitlab: {
    cannot: [
      "app",
      "bots",
      "deleteAccount",
      "draftReview",
      "dismiss",
      "unassign",
      "unrequestReview",
      "reviewWithVerdict",
      "strangerEditsComment",
    ],
    strangersRole: "triage",
    limits: [tooMany],
    quirks: () => ({}),
    pageSize: (_path, small) => small,
    nameOf: byLatestRow,
    traits: {
      approvalEndsReview: true,
      everyUpdateIsPush: true,
      labelsComeWithOpening: true,
      mergeIsNoClose: true,
      undatedPushes: true,
    },
  },
  forgejo: {
    cannot: [
      "app",
      "bots",
      "dismiss",
      "unrequestReview",
      "backToDraft",
      "strangerEditsComment",
      "strangerEditsBody",
      "lag",
      "lateRows",
    ],
    strangersRole: "read",
    limits: [tooMany],
    quirks: () => ({}),
    pageSize: (_path, small) => Math.min(small, 50),
    nameOf: byDelivery,
    traits: { hidesBodyEdits: true, groupsLabels: true, undatedPushes: true },
  },
};
