// What the page's list and its search box ask for.
import { Settings } from "../config/settings.ts";
import type { Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import { readRunningConfig } from "../reports/running-config.ts";
import { type Filter, readFilter } from "../reports/filter.ts";
import { readPresence } from "../reports/presence.ts";
import { search, type SearchResult } from "../reports/search.ts";
import { type ExplainedLine, tell } from "../reports/sentences.ts";
import { looksLikeSubject, parseSubject, type Subject } from "../reports/subject.ts";
import { why, type WhyReport } from "../reports/why.ts";
import type { Store } from "../store/store.ts";
import { sameName } from "../system/text.ts";

/** One request reads no more than this many lines. The page asks again to go further. */
const BUDGET = 8000;
const REPO_NAME = /^[^\s#!/]+(\/[^\s#!/]+)+$/;

export type Decisions = Omit<SearchResult, "lines"> & {
  lines: ExplainedLine<Recorded>[];
  /** What `postern why` says, when the query names an item, a repository or an id. */
  answer?: WhyReport;
};

/** What `text` names. Half a name, or a label such as `area/ui`, is only words to search for. */
async function subjectOf(store: Store, text: string, now: number): Promise<Subject | undefined> {
  if (looksLikeSubject(text)) return parseSubject(text);
  const [line] = await readHistory(store, { term: text, limit: 1 });
  if (line) return { id: text };
  if (!text.includes("/")) return undefined;
  const subject = { repos: [text] };
  const finds = async (filter: Filter): Promise<boolean> =>
    (await search(store, filter, { limit: 1, budget: BUDGET })).lines.length > 0;
  const { repos } = await readPresence(store, now);
  const isPolled = repos.some(({ name, renamedTo = name }) =>
    sameName(name, text) || sameName(renamedTo, text)
  );
  if (isPolled || await finds({ subject })) return subject;
  return REPO_NAME.test(text) && !await finds({ words: [text.toLowerCase()] }) ? subject : undefined;
}

/** Takes `postern log`'s filters, `limit`, `before` and `after`, and in `q` whatever a person typed. */
export async function findDecisions(store: Store, query: URLSearchParams, now: number): Promise<Decisions> {
  const numbers = new Settings(Object.fromEntries(query));
  const limit = numbers.integer("limit", 50, 1000);
  const [before, after] = ["before", "after"].map((name) => numbers.integer(name, 0) || undefined);
  numbers.check();
  const typed = query.get("q")?.trim();
  const subject = typed ? await subjectOf(store, typed, now) : undefined;
  if (typed && !subject) query.append("search", typed);
  const filter = readFilter((name) => query.has(name) ? query.getAll(name) : undefined, now);

  const answer = subject && await why(store, subject, now);
  const [found, config] = await Promise.all([
    search(store, { ...filter, subject: answer?.asked }, { limit, before, after, budget: BUDGET }),
    readRunningConfig(store, now),
  ]);
  return { ...found, lines: found.lines.map((line) => tell(line, config)), answer };
}
