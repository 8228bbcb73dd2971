// A saved payload has lost its headers. Signed afresh with a throwaway secret, it can take its forge's own path.
import { createHmac } from "node:crypto";
import type { Values } from "../../config/settings.ts";

export type Payload = Record<string, unknown>;

export interface SavedPayloads {
  recognises(payload: Payload): boolean;
  /** The event header's value. */
  eventOf(payload: Payload): string;
  /** Settings under which the forge accepts `headers`. */
  signing: Values;
  /** Settings that switch the forge on when it has no credential. Nothing is sent with them. */
  standIn: Values;
  headers(event: string, body: string): Record<string, string>;
}

export const SECRET = crypto.randomUUID();
export const DELIVERY = "saved-payload";
export const NOWHERE = "https://forge.invalid";

/** Each event with the keys that tell it from those after it. */
const HUB_EVENTS = Object.entries({
  ping: ["zen"],
  pull_request_review: ["review", "pull_request"],
  issue_comment: ["comment", "issue"],
  pull_request_review_comment: ["comment", "pull_request"],
  pull_request: ["pull_request"],
  issues: ["issue"],
  push: ["commits"],
});

/** GitHub's headers, which Forgejo and Gitea share. */
export const hubPayloads = {
  eventOf: (payload: Payload): string =>
    HUB_EVENTS.find(([, keys]) => keys.every((key) => payload[key]))?.[0] ?? "unknown",
  headers: (event: string, body: string): Record<string, string> => ({
    "x-github-event": event,
    "x-github-delivery": DELIVERY,
    "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`,
  }),
};
