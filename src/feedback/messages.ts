// What a requester is told in a new comment, since an edit notifies nobody. Each message is posted once.
import { breakUpPhrases, harmless } from "../forges/harmless.ts";
import { type ChecksReport, checksReportKey } from "../jobs/agents-work.ts";
import type { Origin } from "../jobs/record.ts";
import { readJobs } from "../jobs/read.ts";
import type { Store } from "../store/store.ts";
import { checksMessage } from "./checks.ts";
import { asQuote, withMarker } from "./comment.ts";
import { hasEnded, type RequestStatus } from "./request-status.ts";
import { resultMessage } from "./result.ts";

export interface Message {
  /** Names it among the messages of its request. A new id makes a new comment. */
  id: string;
  /** The request that it answers. */
  origin: Origin;
  /** Paragraphs of postern's own. */
  says: string[];
  /** As `linkOf` gives it. It follows the first paragraph. */
  link?: string;
  /** Somebody else's words, in Markdown. */
  answer?: string;
}

/** Below GitHub's 65,536 characters, the lowest limit of the forges. */
const LONGEST_COMMENT = 64_000;
const CUT = "The answer is too long for a comment. Whoever runs postern has all of it in `postern jobs`.";

/** These acts, unlike writing on an item, do not subscribe anyone to its comments. */
const UNSUBSCRIBED: Origin["kind"][] = ["labeled", "updated", "assigned", "reviewRequested"];
/** Leaves out an App, whose name ends in `[bot]`, and an address. */
const LOGIN = /^\w[\w.-]*$/;

/** Every message that the jobs of a request have for it, whether posted yet or not. */
export async function readMessages(store: Store, jobIds: string[]): Promise<Message[]> {
  const jobs = await readJobs(store, jobIds);
  const messages = await Promise.all(jobs.map(async (job) => {
    const report = job.result?.delivered && await store.read<ChecksReport>(checksReportKey(job.id));
    return [resultMessage(job), report && checksMessage(job, report.value)];
  }));
  return messages.flat().filter((message) => message !== undefined);
}

export const endedJobsOf = ({ jobs }: RequestStatus): string[] =>
  jobs.filter(({ state }) => hasEnded(state)).map(({ id }) => id);

/** It opens with a quote, so it starts no job even where the credential's own comments can. */
export function textOf(
  { origin, says, link, answer = "" }: Message,
  marker: string,
  phrases: string[],
): string {
  const own = (words: string): string => breakUpPhrases(words, phrases);
  const [first, ...rest] = says.map(own);
  const opening = asQuote([link ? `${first} <${link}>` : first, ...rest]);
  const { kind, actor = "" } = origin;
  const mention = UNSUBSCRIBED.includes(kind) && LOGIN.test(actor) ? own(`For @${actor}`) : "";

  for (let length = Math.min(answer.length, LONGEST_COMMENT);;) {
    const shown = length ? harmless(answer.slice(0, length), phrases) : "";
    const parts = [opening, shown, length < answer.length ? asQuote([own(CUT)]) : "", mention];
    const text = withMarker(parts.filter(Boolean).join("\n\n"), marker);
    if (text.length <= LONGEST_COMMENT || !length) return text;
    length = Math.floor(length * 0.95 * LONGEST_COMMENT / text.length);
  }
}
