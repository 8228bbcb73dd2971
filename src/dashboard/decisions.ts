// What the page's list and its search box ask for.
import { Settings } from "../config/settings.ts";
import { readFilter } from "../reports/filter.ts";
import { type Found, search } from "../reports/search.ts";
import { tell, type Told } from "../reports/sentences.ts";
import { isAddress, parseSubject, type Subject } from "../reports/subject.ts";
import { type Answer, why } from "../reports/why.ts";
import type { Recorded } from "../history/decision.ts";
import { readHistory } from "../history/history.ts";
import type { Store } from "../store/store.ts";

/** One request reads no more lines than this, however long the history. The page asks again to go further. */
const BUDGET = 8000;

export type Decisions = Omit<Found, "lines"> & {
  lines: Told<Recorded>[];
  /** Given when the query names an item or an id. */
  answer?: Pick<Answer, "summary" | "notes">;
};

/** The item or the id that `text` names, which the index finds at any age. */
async function subjectOf(store: Store, text: string): Promise<Subject | undefined> {
  if (isAddress(text) || /.[#!][1-9]\d*$/.test(text)) return parseSubject(text);
  const [line] = await readHistory(store, { term: text, limit: 1 });
  return line && { id: text };
}

/** Takes `postern log`'s filters, `limit`, `before` and `after`, and in `q` whatever a person typed. */
export async function findDecisions(store: Store, query: URLSearchParams, now: number): Promise<Decisions> {
  const numbers = new Settings(Object.fromEntries(query));
  const limit = numbers.integer("limit", 50, 1000);
  const [before, after] = ["before", "after"].map((name) => numbers.integer(name, 0) || undefined);
  numbers.check();
  const typed = query.get("q")?.trim();
  const subject = typed ? await subjectOf(store, typed) : undefined;
  if (typed && !subject) query.append("search", typed);
  const filter = { ...readFilter((name) => query.has(name) ? query.getAll(name) : undefined, now), subject };

  const [found, answer] = await Promise.all([
    search(store, filter, { limit, before, after, budget: BUDGET }),
    subject && why(store, subject, now),
  ]);
  return {
    ...found,
    lines: found.lines.map(tell),
    answer: answer && { summary: answer.summary, notes: answer.notes },
  };
}
