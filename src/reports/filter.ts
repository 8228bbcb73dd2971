import { FORGE_NAMES } from "../forges/registry.ts";
import { type Decision, type Outcome, OUTCOMES } from "../history/decision.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../system/clock.ts";
import { UsageError } from "../system/errors.ts";
import { hasName } from "../system/text.ts";
import { ALL_DOORS } from "./activity.ts";
import { EXPLANATIONS, sentencesOf } from "./sentences.ts";
import { isAbout, itemMark, itemName, parseSubject, type Subject } from "./subject.ts";

/** A line passes if it meets every part, and it meets a list by any member. All `words` must occur. */
export interface Filter {
  subject?: Subject;
  outcomes?: Outcome[];
  reasons?: string[];
  doors?: string[];
  forges?: string[];
  repos?: string[];
  actors?: string[];
  since?: number;
  words?: string[];
}

/** Reads a filter from options or from a query string, whichever `given` looks in. */
export function readFilter(
  given: (name: string) => string[] | undefined,
  now: number,
  about?: string,
): Filter {
  const list = (name: string): string[] | undefined =>
    given(name)?.flatMap((values) => values.split(",")).map((value) => value.trim());
  const among = <T extends string>(name: string, choices: readonly T[]): T[] | undefined =>
    list(name)?.map((value) => {
      const choice = choices.find((choice) => choice === value.toLowerCase());
      if (choice) return choice;
      throw new UsageError(`--${name}: expected one of ${choices.join(", ")}, got ${JSON.stringify(value)}`);
    });
  const [since] = given("since") ?? [];
  return {
    subject: about === undefined ? undefined : parseSubject(about),
    outcomes: among("outcome", OUTCOMES),
    reasons: among("reason", Object.keys(EXPLANATIONS)),
    doors: among("door", ALL_DOORS),
    forges: among("forge", FORGE_NAMES),
    repos: list("repo"),
    actors: list("actor")?.map((login) => login.replace(/^@/, "")),
    since: since === undefined ? undefined : readTime(since.trim(), now),
    words: given("search")?.flatMap((text) => text.toLowerCase().split(/\s+/)),
  };
}

const SPANS: Record<string, number> = { s: SECOND, m: MINUTE, min: MINUTE, h: HOUR, d: DAY };

function readTime(text: string, now: number): number {
  const [, amount, unit] = /^(\d+) ?(s|m|min|h|d)$/.exec(text.toLowerCase()) ?? [];
  if (unit) return now - Number(amount) * SPANS[unit];
  // A bare date would be read as UTC, while the log shows local time.
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : NaN;
  if (!isNaN(time)) return time;
  throw new UsageError(
    `--since: expected a span such as 30m, 2h or 7d, or a time such as 2027-01-31T09:00, got ${
      JSON.stringify(text)
    }`,
  );
}

export function passes(line: Decision, filter: Filter): boolean {
  const { subject, outcomes, reasons, doors, forges, repos, actors, since, words } = filter;
  const listed = (names?: string[], name?: string): boolean => !names || (!!name && hasName(names, name));
  return listed(outcomes, line.outcome) && listed(reasons, line.reason) && listed(doors, line.door) &&
    listed(forges, line.forge) && listed(repos, line.repo) && listed(actors, line.actor) &&
    (!since || line.at >= since) && (!subject || isAbout(line, subject)) && (!words || hasWords(line, words));
}

/** Looks in a line's fields, and in the sentences that tell it. */
function hasWords(line: Decision, words: string[]): boolean {
  const { forge, door, event, actor, labels, outcome, reason, detail, flow, jobs, delivery } = line;
  const fields = [forge, door, event, actor, labels, outcome, reason, detail, flow, jobs, delivery];
  let text: string | undefined;
  return words.every((word) => {
    if (/^@./.test(word)) return isLogin(word.slice(1), actor ?? "");
    const [, repo, mark, number] = /^(.*)([#!])(\d+)$/.exec(word) ?? [];
    if (number) {
      const hasMark = mark === "#" || itemMark(line) === mark;
      return line.number === Number(number) && hasMark && !!line.repo?.toLowerCase().endsWith(repo);
    }
    text ??= [itemName(line), ...fields, ...sentencesOf(line)].join("\n").toLowerCase();
    return text.includes(word);
  });
}

/** People leave out an App's `[bot]`, and the domain of a login that is an email address. */
const isLogin = (written: string, login: string): boolean =>
  hasName([login, login.split(/[[@]/)[0]], written);
