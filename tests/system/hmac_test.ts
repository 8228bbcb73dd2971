import { createHmac } from "node:crypto";
import { hmacSha256 } from "../../src/system/hmac.ts";
import { equal } from "../support/assert.ts";

const text = (words) => new TextEncoder().encode(words);
const repeated = (byte, length) => new Uint8Array(length).fill(byte);
const counting = (length) => Uint8Array.from({ length }, (_, i) => i + 1);

/** The key, the message and the signature of each test case in RFC 4231. The fifth is cut to 128 bits there. */
const VECTORS = [
  [repeated(0x0b, 20), text("Hi There"), "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"],
  [
    text("Jefe"),
    text("what do ya want for nothing?"),
    "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
  ],
  [
    repeated(0xaa, 20),
    repeated(0xdd, 50),
    "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe",
  ],
  [counting(25), repeated(0xcd, 50), "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b"],
  [repeated(0x0c, 20), text("Test With Truncation"), "a3b6167473100ee06e0c796c2955552b"],
  [
    repeated(0xaa, 131),
    text("Test Using Larger Than Block-Size Key - Hash Key First"),
    "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
  ],
  [
    repeated(0xaa, 131),
    text(
      "This is a test using a larger than block-size key and a larger than block-size data. " +
        "The key needs to be hashed before being used by the HMAC algorithm.",
    ),
    "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2",
  ],
];

Deno.test("hmacSha256() gives the signatures of RFC 4231", () => {
  for (const [key, message, signature] of VECTORS) {
    equal(hmacSha256(key)(message).slice(0, signature.length), signature);
  }
});

Deno.test("hmacSha256() agrees with createHmac around every block's edge, and from one message to the next", () => {
  const lengths = [...Array(131).keys(), 1000, 65_536, 1_000_003];
  const messages = lengths.map((length) => counting(length + 3).subarray(3));
  for (const key of [0, 1, 31, 32, 33, 55, 56, 63, 64, 65, 127, 128, 129, 1000].map(counting)) {
    const sign = hmacSha256(key);
    for (const message of messages) {
      equal(sign(message), createHmac("sha256", key).update(message).digest("hex"));
    }
  }
});
