import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import type { Settings } from "../../config/settings.ts";
import { type Clock, MINUTE, SECOND } from "../../system/clock.ts";
import { isSecret } from "../../system/secret.ts";
import { type Receiver, Rejection } from "../forge.ts";
import type { Reader } from "../hub-signature.ts";
import { isBase64, mediaType, parsePayload, shortHeader } from "../payload.ts";
import type { RestLimits } from "../rest-limits.ts";

export type Mode = "signature" | "token";

export interface Verifier {
  mode: Mode;
  /** Checks the headers, then the body. Both throw a `Rejection`. */
  check(headers: Headers, id: string): (body: Uint8Array) => void;
}

const TOLERANCE = 5 * MINUTE;

export function readVerifier(settings: Settings, clock: Clock, budget: RestLimits): Verifier | undefined {
  const mode = settings.choice("GITLAB_WEBHOOK_MODE", ["signature", "token"]);
  // HTTP drops the spaces around a header's value, and base64 has none.
  const secret = settings.text("GITLAB_WEBHOOK_SECRET") ?? "";
  if (mode !== "signature") return mode && byToken(secret);
  const key = secret.replace(/^whsec_/, "");
  const nows = (): number[] => [clock.now(), budget.now(), budget.nowIfAwake()];
  if (isBase64(key)) return bySignature(Buffer.from(key, "base64"), nows);
  settings.fault(
    "GITLAB_WEBHOOK_SECRET: expected the webhook's signing token, whsec_ and then base64; " +
      "a secret token needs GITLAB_WEBHOOK_MODE=token",
  );
}

const byToken = (secret: string): Verifier => ({
  mode: "token",
  check(headers) {
    const token = headers.get("x-gitlab-token");
    if (!token) throw new Rejection(401, "missing token");
    if (!isSecret(token, secret)) throw new Rejection(401, "invalid token");
    return () => {};
  },
});

/** The scheme of https://www.standardwebhooks.com. `nows` has each time that it may be on GitLab. */
const bySignature = (key: Uint8Array, nows: () => number[]): Verifier => ({
  mode: "signature",
  check(headers, id) {
    const signatures = headers.get("webhook-signature");
    if (!signatures) throw new Rejection(401, "missing signature");
    const timestamp = headers.get("webhook-timestamp") ?? "";
    const isRecent = nows().some((now) => Math.abs(now - Number(timestamp) * SECOND) <= TOLERANCE);
    if (!/^\d+$/.test(timestamp) || !isRecent) throw new Rejection(401, "stale or invalid timestamp");
    return (body) => {
      const right = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64");
      if (!signatures.split(" ").some((claimed) => isSecret(claimed, `v1,${right}`))) {
        throw new Rejection(401, "invalid signature");
      }
    };
  },
});

export const gitlabReceiver = (verifier: Verifier, read: Reader): Receiver => (headers) => {
  if (mediaType(headers) !== "application/json") throw new Rejection(415, "unsupported media type");
  const name = shortHeader(headers, "x-gitlab-event");
  if (!name) throw new Rejection(400, "missing gitlab event header");
  const id = shortHeader(headers, "webhook-id") ?? shortHeader(headers, "idempotency-key");
  if (!id) throw new Rejection(400, "missing delivery id");
  const checkBody = verifier.check(headers, id);
  return (body) => {
    checkBody(body);
    return read({ id, name }, () => parsePayload(body, { id, name }));
  };
};
