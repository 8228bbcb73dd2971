// A check's name and log are a stranger's text, of any length.
import { Buffer } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import { SECOND } from "../system/clock.ts";
import type { ForgeCheck } from "./checks.ts";
import type { HeaderValues } from "./client.ts";
import { type Answer, request } from "./http.ts";
import type { RestLimits } from "./rest-limits.ts";

const LONGEST_DOWNLOAD = 20 * SECOND;
/** More than is passed on, since much of a log is control codes, timestamps and cleaning up. */
const BYTES_KEPT = 64 * 1024;
const LONGEST = { name: 200, log: 4000 };

/** Asks for a log under a forge's API, with the credential and within that credential's limits. */
export type AskForLog = (path: string) => Promise<string>;

export function logReader(
  fetcher: typeof fetch,
  base: string,
  credential: HeaderValues,
  budget: RestLimits,
): AskForLog {
  return async (path) =>
    await logIn(await budget.spend(true, () => requestEnd(fetcher, base + path, credential)), fetcher);
}

/** The log that `answer` has or points to. Its storage is another host, so the credential does not go there. */
export async function logIn(answer: Answer, fetcher: typeof fetch): Promise<string> {
  const link = answer.status < 400 && answer.headers.get("location");
  const found = link && /^https?:\/\//.test(link) ? await requestEnd(fetcher, link, {}) : answer;
  if (found.status !== 200) throw found.failure();
  return found.text;
}

/** Like `request`, but only the end of the body is ever in memory. */
function requestEnd(fetcher: typeof fetch, url: string, headers: HeaderValues): Promise<Answer> {
  const fetchEnd: typeof fetch = async (input, init) => {
    const response = await fetcher(input, init);
    if (!response.body) return response;
    let end = new Uint8Array();
    for await (const chunk of response.body) end = Buffer.concat([end, chunk]).subarray(-BYTES_KEPT);
    return new Response(end, response);
  };
  return request(fetchEnd, url, { headers, timeout: LONGEST_DOWNLOAD });
}

const withoutControls = (text: string): string =>
  stripVTControlCharacters(text).replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "");

/** On one line. */
export const plainName = ({ name }: ForgeCheck): string =>
  withoutControls(name.slice(0, LONGEST.name)).replace(/\s+/g, " ").trim().toWellFormed();

/** A log that cannot be had does not hold a follow-up back. The error is dropped, as it may hold a signed link. */
export async function plainLog({ readLog, summary }: ForgeCheck): Promise<string | undefined> {
  const log = await readLog?.().catch(() => "") || summary;
  return log
    ? withoutControls(log.slice(-BYTES_KEPT)).trimEnd().slice(-LONGEST.log).toWellFormed()
    : undefined;
}
