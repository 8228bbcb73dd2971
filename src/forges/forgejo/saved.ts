import { hubPayloads, NOWHERE, type Payload, type SavedPayloads, SECRET } from "../doctor/saved.ts";

/** A review is of a type such as `pull_request_review_approved`, and its event is then `pull_request_approved`. */
function eventOf(payload: Payload): string {
  const { type } = Object(payload.review);
  return type ? String(type).replace("_review_", "_") : hubPayloads.eventOf(payload);
}

export const savedPayloads: SavedPayloads = {
  ...hubPayloads,
  eventOf,
  recognises: ({ sender }) => "username" in Object(sender),
  signing: { FORGEJO_WEBHOOK_SECRET: SECRET },
  standIn: { FORGEJO_TOKEN: SECRET, FORGEJO_URL: NOWHERE },
};
