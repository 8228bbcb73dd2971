// What a store's error means to an operator. SQLite and Valkey's client word theirs for programmers.
import { messageOf, type Mistake } from "../system/errors.ts";

const VALKEY_IS_AWAY =
  /^cannot reach Valkey|: not connected$|^Stream isn't writeable|^Connection is closed|Command timed out$|max retries per request/;

const REFUSALS: [sign: RegExp, problem: string, fix: string][] = [
  [/disk is full|no space left|disk quota exceeded/i, "the disk is full", "free some space on it"],
  [
    /disk I\/O error|unable to open database file|readonly database/,
    "the store's disk takes no writes, and may be full",
    "free some space on it, or run postern doctor to find the cause",
  ],
  [/database is locked/, "another program has locked the store", "end that program"],
  [/MISCONF /, "Valkey cannot write to its disk, which may be full", "free some space there"],
  [/OOM command/, "Valkey has used all the memory that it may", "raise its maxmemory"],
  [/READONLY You can't/, "Valkey is a replica", "point VALKEY_URL at the primary"],
  [/LOADING \w+ is loading/, "Valkey is still loading its data", "try again in a moment"],
];

/** `undefined` if `error` is none that a store is known to give. */
export function storeFailure(error: unknown): Required<Mistake> | undefined {
  const message = messageOf(error);
  if (VALKEY_IS_AWAY.test(message)) {
    const [, address] = /Valkey at (\S+): /.exec(message) ?? [];
    return {
      problem: address ? `cannot reach Valkey at ${address}` : "cannot reach Valkey",
      fix: "start Valkey, or check VALKEY_URL and the network between",
    };
  }
  const [, problem, fix] = REFUSALS.find(([sign]) => sign.test(message)) ?? [];
  return problem && fix ? { problem, fix } : undefined;
}
