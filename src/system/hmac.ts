// HMAC-SHA256, as RFC 2104 defines it. Deno's `createHmac` builds the two padded keys anew in JavaScript for every
// message, which costs as much as hashing a webhook's body.
import { createHash, type Hash, hash } from "node:crypto";

const BLOCK = 64;
const DIGEST = 32;

/** A function that signs a message with `secret`, and gives the signature in hex. */
export function hmacSha256(secret: Uint8Array): (message: Uint8Array) => string {
  const key = new Uint8Array(BLOCK);
  key.set(secret.length > BLOCK ? hash("sha256", secret, "buffer") : secret);
  const startedWith = (pad: number): Hash => createHash("sha256").update(key.map((byte) => byte ^ pad));
  const [inner, outer] = [startedWith(0x36), startedWith(0x5c)];
  // Reused, as a digest in new bytes costs more than one in hex.
  const innerDigest = new Uint8Array(DIGEST);

  return (message) => {
    innerDigest.setFromHex(inner.copy().update(message).digest("hex"));
    return outer.copy().update(innerDigest).digest("hex");
  };
}
