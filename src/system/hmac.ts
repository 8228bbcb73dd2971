// HMAC-SHA256, as RFC 2104 defines it. Deno's `createHmac` builds the two padded keys anew in JavaScript for every
// message, which costs as much as hashing a webhook's body.
import { createHash, hash } from "node:crypto";

const BLOCK = 64;
const DIGEST = 32;

/** A function that signs a message with `secret`, and gives the signature in hex. */
export function hmacSha256(secret: Uint8Array): (message: Uint8Array) => string {
  const key = new Uint8Array(BLOCK);
  key.set(secret.length > BLOCK ? hash("sha256", secret, "buffer") : secret);
  const innerPad = key.map((byte) => byte ^ 0x36);
  // The outer pad, with room for the inner digest after it.
  const outer = new Uint8Array(BLOCK + DIGEST);
  outer.set(key.map((byte) => byte ^ 0x5c));
  const innerDigest = outer.subarray(BLOCK);

  return (message) => {
    innerDigest.setFromHex(createHash("sha256").update(innerPad).update(message).digest("hex"));
    return hash("sha256", outer, "hex");
  };
}
