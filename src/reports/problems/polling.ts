// Whether cycles end, and reach every repository.
import { DAY, MINUTE } from "../../system/clock.ts";
import { plural, printable } from "../../system/text.ts";
import type { LiveConnection, PolledStatus, Presence } from "../presence.ts";
import { ago, fromNow } from "../units.js";
import { asClause, ASK_DOCTOR, KEEPS_TRYING, type Problem, starting } from "./problem.ts";

const CHECK_NAME = "Check the name, and that the credential can read it: postern doctor.";

/** What is wrong with the polling of a connection that can otherwise be used. */
export function pollingProblem(connection: LiveConnection, presence: Presence): Problem | undefined {
  const { forge, title, watch } = connection;
  const { now, connections } = presence;
  if (!watch) return undefined;
  // Another instance may be polling the same repositories in this one's place.
  const pollers = connections.filter((other) => other.watch === watch && other.cycle === connection.cycle);
  // A cycle that lies ahead of every clock was before one was set back, and may be of any age.
  const latest = Math.max(now, ...pollers.map(({ instance }) => instance.beatAt));
  const cycle = connection.cycle && connection.cycle.at <= latest + MINUTE ? connection.cycle : undefined;
  const firstStart = Math.min(...pollers.map(({ instance }) => instance.startedAt));
  // A start that lies ahead was before the clock was set back, and so before any cycle since.
  const startedAt = firstStart > now && cycle ? Math.min(cycle.at, now) : firstStart;
  if (cycle?.interrupted && !cycle.overdue) {
    const since = ago(cycle.interruptedSince ?? cycle.at, now);
    const text = `Polling ${title} began to fail ${since}: ${asClause(cycle.interrupted)}.`;
    return { code: "polling-interrupted", forge, text, ...ASK_DOCTOR };
  }
  if (!cycle || cycle.overdue || cycle.at < startedAt) {
    if (now - startedAt <= 3 * (cycle?.interval ?? MINUTE)) {
      return starting(forge, `postern has yet to finish polling ${title} for the first time.`);
    }
    const since = cycle && cycle.at >= startedAt
      ? `the one ${ago(cycle.at, now)}`
      : `postern started ${ago(startedAt, now)}`;
    const text = `No poll cycle of ${title} has ended since ${since}.`;
    return { code: "polling-stalled", forge, text, advice: "Look for warnings in postern's output." };
  }
  if (!cycle.repos.length && !cycle.absent?.length) {
    const advice = "Give the credential access to a repository, or name those to poll.";
    return { code: "nothing-polled", forge, text: `There is no repository to poll on ${title}.`, advice };
  }
  if (!cycle.unread) return undefined;
  const late = plural(cycle.unread, "repository is", "repositories are");
  return {
    code: "quota-short",
    forge,
    text: `The API quota of ${title} is short, so ${late} polled late.`,
    advice: "Give postern a credential of its own, or add webhooks.",
  };
}

export function failingRepo({ forge, name, failing = [] }: PolledStatus, now: number): Problem {
  const since = ago(Math.min(...failing.map(({ since }) => since)), now);
  const text = `Polling ${printable(name)} began to fail ${since}: ${asClause(failing[0].reason)}.`;
  if (failing[0].passing) return { code: "repository-failing", forge, text, advice: KEEPS_TRYING };
  const retryAt = Math.min(...failing.map(({ retryAt }) => retryAt));
  const nextTry = retryAt > now
    ? `${fromNow(retryAt, now)}, or as soon as doctor passes`
    : "in the next cycle";
  return { code: "repository-failing", forge, text, advice: `${CHECK_NAME} The next try is ${nextTry}.` };
}

export function gapIn({ forge, name, gapAt = 0 }: PolledStatus, now: number): Problem {
  return {
    code: "requests-missed",
    forge,
    text:
      `Polling found ${ago(gapAt, now)} that ${printable(name)} had a longer backlog than its forge lists, ` +
      "so the oldest requests in it were missed.",
    advice: "Ask again for any request from before then that has no job.",
  };
}

/** One problem for them all, which names the first. */
export function* gapProblems({ now, repos }: Presence): Generator<Problem> {
  const [first, ...others] = repos.filter(({ gapAt }) => gapAt && now - gapAt < DAY);
  if (!first) return;
  const problem = gapIn(first, now);
  const more = others.length
    ? ` The same goes for ${plural(others.length, "more repository", "more repositories")}.`
    : "";
  yield { ...problem, text: problem.text + more };
}

/** The configured names that no connection can reach. `--repo` gives each name to all of them. */
export function missingRepos({ cycles, connections }: Presence): string[] {
  // One that has yet to report may have them.
  if (connections.some(({ watch, cycle }) => watch && !cycle)) return [];
  const found = new Set(
    cycles.flatMap(({ wanted, absent }) => [...folded(wanted).difference(folded(absent))]),
  );
  const lacked = new Set(cycles.flatMap(({ absent }) => absent ?? []));
  return [...lacked].filter((name) => !found.has(name.toLowerCase()));
}

const folded = (names: string[] = []): Set<string> => new Set(names.map((name) => name.toLowerCase()));

export const missingRepo = (name: string): Problem => ({
  code: "repository-failing",
  text: `${printable(name)} is to be polled, but no credential that postern has finds it.`,
  advice: CHECK_NAME,
});

/** One problem for them all, which names the first. */
export function* repoProblems(presence: Presence): Generator<Problem> {
  const { now, repos, connections } = presence;
  const isPolled = ({ cycle }: PolledStatus): boolean =>
    !cycle.overdue || connections.some((connection) => connection.cycle === cycle);
  const failing = repos.filter((repo) => repo.failing && isPolled(repo));
  const missing = missingRepos(presence);
  const others = failing.length + missing.length - 1;
  if (others < 0) return;
  const { code, text, advice } = failing.length ? failingRepo(failing[0], now) : missingRepo(missing[0]);
  const more = others ? ` ${plural(others, "more repository is", "more repositories are")} failing too.` : "";
  yield { code, text: text + more, advice };
}
