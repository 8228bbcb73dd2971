import { DELIVERY, NOWHERE, type SavedPayloads, SECRET } from "../doctor/saved.ts";

const HOOKS: Record<string, string> = {
  issue: "Issue",
  work_item: "Issue",
  merge_request: "Merge Request",
  note: "Note",
};

export const savedPayloads: SavedPayloads = {
  recognises: (payload) => "object_kind" in payload,
  eventOf: ({ object_kind: kind }) => `${HOOKS[String(kind)] ?? "Other"} Hook`,
  signing: { GITLAB_WEBHOOK_MODE: "token", GITLAB_WEBHOOK_SECRET: SECRET },
  standIn: { GITLAB_TOKEN: SECRET, GITLAB_URL: NOWHERE },
  headers: (event) => ({ "x-gitlab-event": event, "x-gitlab-token": SECRET, "webhook-id": DELIVERY }),
};
