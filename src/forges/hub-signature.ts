import { timingSafeEqual } from "node:crypto";
import { hmacSha256 } from "../system/hmac.ts";
import { type Delivery, type Receiver, Rejection, type Verified } from "./forge.ts";
import { mediaType, parsePayload, shortHeader } from "./payload.ts";

const FORM = "application/x-www-form-urlencoded";

/**
 * Turns a verified delivery into events. `payload` parses the body, so an unwanted event costs no parsing;
 * `body` is there for a glance at how it begins.
 */
export type Reader = (delivery: Verified, payload: () => unknown, body?: Uint8Array) => Delivery;

const encoder = new TextEncoder();
// Reused, as allocating bytes costs about as much as hashing the body.
const [claimed, right] = [new Uint8Array(32), new Uint8Array(32)];
const [claimedView, rightView] = [new DataView(claimed.buffer), new DataView(right.buffer)];

function isSignedBy(sign: (body: Uint8Array) => string, body: Uint8Array, signature: string): boolean {
  if (!/^sha256=[\da-f]{64}$/i.test(signature)) return false;
  claimed.setFromHex(signature.slice(7));
  right.setFromHex(sign(body));
  return timingSafeEqual(claimedView, rightView);
}

/** GitHub's way to deliver and sign a webhook, which Forgejo and Gitea share. Any one secret will do. */
export function hubReceiver(secrets: string[], read: Reader): Receiver {
  const signers = secrets.map((secret) => hmacSha256(encoder.encode(secret)));
  return (headers) => {
    const type = mediaType(headers);
    if (type !== "application/json" && type !== FORM) throw new Rejection(415, "unsupported media type");
    const signature = headers.get("x-hub-signature-256");
    if (!signature) throw new Rejection(401, "missing signature");
    const name = shortHeader(headers, "x-github-event");
    const id = shortHeader(headers, "x-github-delivery");
    if (!name || !id) throw new Rejection(400, "missing github event headers");

    return (body) => {
      if (!signers.some((sign) => isSignedBy(sign, body, signature))) {
        throw new Rejection(401, "invalid signature");
      }
      const delivery = { id, name };
      return read(delivery, () => parsePayload(body, delivery, type === FORM), body);
    };
  };
}
