// What needs the operator's attention, worst first.
import type { Recorded } from "../history/decision.ts";
import { HOUR, MINUTE } from "../system/clock.ts";
import { plural, printable } from "../system/text.ts";
import type { PolledRepo, Presence } from "./presence.ts";
import type { Readings } from "./status.ts";
import { ago, duration, hence } from "./units.js";

export interface Problem {
  /** Stable, for scripts. */
  code: string;
  text: string;
  advice: string;
}

const DOCTOR = "postern doctor finds the cause.";
const LONGEST_IN_FILE = 15 * MINUTE;

export const failingRepo = ({ name, failing }: PolledRepo, now: number): Problem => ({
  code: "repository-failing",
  text: printable(
    `Polling ${name} began to fail ${ago(Math.min(...failing!.map(({ since }) => since)), now)}: ${
      failing![0].reason
    }.`,
  ),
  advice: "Check the name, and that the credential can read it: postern doctor.",
});

/** What keeps events from reaching postern at all. */
export function* obstacles({ instances, polling, pausedUntil }: Presence, now: number): Generator<Problem> {
  if (!instances.length) {
    yield {
      code: "not-running",
      text: `postern is not running.${polling ? ` It last polled ${ago(polling.at, now)}.` : ""}`,
      advice: `Start it with postern run${polling ? ", unless a timer runs postern poll --once" : ""}.`,
    };
  }
  if (pausedUntil) {
    yield {
      code: "rate-limited",
      text: `GitHub's rate limit has paused postern. It resumes ${hence(pausedUntil, now)}.`,
      advice: "Events wait, and none is lost. postern doctor shows what uses the quota.",
    };
  }
  const pollers = instances.filter(({ mode }) => mode !== "serve");
  if (!polling || !pollers.length || pausedUntil) return;
  if (polling.overdue && pollers.some(({ startedAt }) => now - startedAt > 3 * polling.interval)) {
    const text = `No poll cycle has ended since the one ${ago(polling.at, now)}.`;
    yield { code: "polling-stalled", text, advice: "Look for poll_cycle_failed in postern's output." };
  } else if (polling.interrupted) {
    const text = `The last poll cycle ended early: ${printable(polling.interrupted)}.`;
    yield { code: "polling-interrupted", text, advice: DOCTOR };
  } else if (polling.deferred) {
    yield {
      code: "quota-short",
      text: `API quota is short, so ${
        plural(polling.deferred, "repository is", "repositories are")
      } polled late.`,
      advice: "Raise POLL_INTERVAL_SECONDS, or give postern a credential of its own.",
    };
  }
}

export const wrongSecret = (count: number): Problem => ({
  code: "signature-rejected",
  text: `${plural(count, "request")} had a wrong or missing signature.`,
  advice: "Check that the hook and postern have the same secret.",
});

/** `recent` is the newest history, and `lastJob` the newest `queued` line. */
export function* problemsOf(
  readings: Readings,
  presence: Presence,
  recent: Recorded[],
  lastJob?: Recorded,
): Generator<Problem> {
  const { at: now, queue, inbox, day } = readings;
  const { instances, rejected, repos, polling } = presence;
  yield* obstacles(presence, now);

  const failing = polling?.overdue ? [] : repos.filter((repo) => repo.failing);
  if (failing.length) {
    const first = failingRepo(failing[0], now);
    const others = failing.length - 1;
    const more = others
      ? ` ${plural(others, "more repository is", "more repositories are")} failing too.`
      : "";
    yield { ...first, text: first.text + more };
  }
  // Strangers knock on any public port, so this matters only while nothing valid arrives.
  const startedAt = Math.min(...instances.map((instance) => instance.startedAt));
  if (rejected[401] && !recent.some(({ door, at }) => door === "webhook" && at >= startedAt)) {
    yield wrongSecret(rejected[401]);
  }
  if (day.onlyPolled && lastJob?.door === "poll") {
    yield {
      code: "webhooks-missed",
      text: `The latest job came with no webhook; only polling caught ${day.onlyPolled} in 24 hours.`,
      advice: "Webhooks may not be arriving: postern doctor shows the hook's recent failures.",
    };
  }
  if (inbox.failure) {
    yield {
      code: "events-waiting",
      text: `${plural(inbox.waiting, "event is", "events are")} waiting for another try: ${
        printable(inbox.failure)
      }.`,
      advice: `postern keeps trying. ${DOCTOR}`,
    };
  }
  const waited = now - (queue.oldestAt ?? now);
  if (queue.waiting && (queue.workers === undefined ? waited > LONGEST_IN_FILE : !queue.workers)) {
    yield {
      code: "queue-unattended",
      text: queue.workers === 0
        ? `${plural(queue.waiting, "job is", "jobs are")} in the queue, and no worker is connected.`
        : `${plural(queue.waiting, "job is", "jobs are")} in the queue, the oldest for ${duration(waited)}.`,
      advice: queue.workers === 0 ? "Start a worker." : "Start a consumer, such as postern take --follow.",
    };
  }
  if (inbox.held) {
    yield {
      code: "events-held",
      text: `${plural(inbox.held, "event is", "events are")} held.`,
      advice: "postern release ID starts one; with --discard it ends without a job.",
    };
  }
  const errors = day.hours.filter(({ at }) => now - at < 2 * HOUR)
    .reduce((count, { outcomes }) => count + outcomes.error, 0);
  if (errors) {
    yield {
      code: "delivery-errors",
      text: `${plural(errors, "recent delivery", "recent deliveries")} could not be taken in.`,
      advice: "postern log --outcome error shows why.",
    };
  }
}
