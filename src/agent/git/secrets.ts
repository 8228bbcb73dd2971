import { Buffer } from "node:buffer";
import { formsOf } from "../../jobs/worker/secrets.ts";
import { GitFailure } from "./failure.ts";

/** Gives a function that takes data piece by piece, and throws once it has seen a secret in any of its forms. */
export function secretCheck(secrets: string[], place: string): (piece: Uint8Array) => void {
  const sought = formsOf(secrets).map((secret) => Buffer.from(secret));
  const overlap = Math.max(0, ...sought.map(({ length }) => length));
  let tail = Buffer.alloc(0);
  return (piece) => {
    const data = Buffer.concat([tail, piece]);
    if (sought.some((secret) => data.includes(secret))) {
      throw new GitFailure("secret", `the agent's work holds a secret, in ${place}`);
    }
    tail = data.subarray(Math.max(0, data.length - overlap));
  };
}
