// Whether events get decided, and jobs get done.
import type { Recorded } from "../../history/decision.ts";
import { FAILURES_EXAMINED } from "../../jobs/read.ts";
import { HOUR, MINUTE, SECOND } from "../../system/clock.ts";
import { plural, printable } from "../../system/text.ts";
import type { Figures } from "../figures.ts";
import type { JobFigures } from "../jobs.ts";
import type { Presence } from "../presence.ts";
import { shellWord } from "../shell.ts";
import { dollars, duration, fromNow } from "../units.js";
import { asClause, ASK_DOCTOR, type Problem } from "./problem.ts";

/** A consumer with nothing to do starts a job within moments. */
const LONGEST_UNTAKEN = 30 * SECOND;
/** A working postern tries an event within moments of its arrival. */
const LONGEST_UNTRIED = 5 * MINUTE;

/** Nobody can tell how long something has waited whose time is in the future, so it counts as overdue. */
const oldest = (at: number, now: number): string =>
  `the oldest ${at > now ? "from before the clock was set back" : `for ${duration(now - at)}`}`;

/** `queued` is the newest lines of that outcome. */
export function* missedWebhooks(
  { day }: Figures,
  { doors }: Presence,
  queued: Recorded[],
): Generator<Problem> {
  const missed = doors.find(({ forge, verifiedAt = 0 }) => {
    const last = queued.find((line) => line.forge === forge);
    return last?.door === "poll" && last.at > verifiedAt;
  });
  if (!day.onlyPolled || !missed) return;
  yield {
    code: "webhooks-missed",
    forge: missed.forge,
    text: `The latest job came with no webhook; only polling caught ${day.onlyPolled} in 24 hours.`,
    advice: "Webhooks may not be arriving: postern doctor shows the hook's recent failures.",
  };
}

export function* workProblems({ at: now, inbox, day, queue, jobs }: Figures): Generator<Problem> {
  const waiting = plural(inbox.waiting || inbox.watching, "event is", "events are");
  if (inbox.failure) {
    const text = `${waiting} waiting for another try: ${asClause(inbox.failure)}.`;
    const advice = `postern keeps trying. ${ASK_DOCTOR.advice}`;
    yield { code: "events-waiting", text, advice, seeDoctor: true };
  } else if (inbox.oldestAt && Math.abs(now - inbox.oldestAt) > LONGEST_UNTRIED) {
    const text = `${waiting} still undecided, ${oldest(inbox.oldestAt, now)}.`;
    yield { code: "events-waiting", text, advice: "postern why ITEM says what one waits for." };
  }
  yield* strandedJob(jobs);
  if (jobs.overrunning) {
    const { id, item, startedAt = now, command } = jobs.overrunning;
    const text = `The job on ${printable(item ?? id)} has been running for ${duration(now - startedAt)}.`;
    yield { code: "job-overdue", text, advice: `Look at its worker, or end the job with ${command}` };
  }
  yield* queueProblems(queue, jobs, now);
  if (jobs.failures.length) {
    const [{ id, item, means }] = jobs.failures;
    const word = shellWord(id);
    const count = `${jobs.failureCount}${jobs.counts.failed > FAILURES_EXAMINED ? " or more" : ""}`;
    const failed = count === "1" ? "1 job has failed," : `${count} jobs have failed, the latest`;
    yield {
      code: "jobs-failed",
      text: `${failed} on ${printable(item ?? id)}. ${means}`,
      advice: `postern retry ${word} runs it again, and postern cancel ${word} dismisses it.` +
        (count === "1"
          ? ""
          : " For all of them: postern retry --all, or postern cancel --all --state failed."),
    };
  }
  if (inbox.held) {
    yield {
      code: "events-held",
      text: `${plural(inbox.held, "event is", "events are")} held.`,
      advice:
        "postern release ID starts one, and --all takes every one; with --discard they end without a job.",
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

export function* strandedJob({ stranded }: JobFigures): Generator<Problem> {
  if (!stranded) return;
  const { id, item, command } = stranded;
  yield {
    code: "worker-lost",
    text: `The job on ${printable(item ?? id)} counts as running, but its worker is not heard from.`,
    advice: `Start postern-work, or that worker, on the same machine. Or end the job with ${command}`,
  };
}

/** Only the time of a next attempt is rightly in the future. */
function isUntaken({ idleSince, latest }: JobFigures, now: number): boolean {
  if (idleSince === undefined) return false;
  const awaitsAttempt = latest.some(({ dueAt = 0 }) => dueAt > now);
  return (awaitsAttempt ? now - idleSince : Math.abs(now - idleSince)) > LONGEST_UNTAKEN;
}

/** Why waiting jobs do not start. */
export function* queueProblems(queue: Figures["queue"], jobs: JobFigures, now: number): Generator<Problem> {
  const { waiting, paused, spentBudget, workers, oldestAt = now } = queue;
  const inQueue = `${plural(waiting, "job is", "jobs are")} in the queue`;
  const code = "queue-unattended";
  if (paused) {
    const advice = "Requests are still taken in. postern resume lets jobs start again.";
    yield {
      code: "queue-paused",
      text: `The queue is paused, and ${plural(waiting, "job waits", "jobs wait")}.`,
      advice,
    };
  } else if (!waiting) return;
  else if (spentBudget?.stoppedUntil) {
    yield {
      code: "budget-spent",
      text: `The day's budget of ${dollars(spentBudget.maxUsdPerDay)} is spent, so ${
        plural(waiting, "job waits", "jobs wait")
      } until midnight UTC, ${fromNow(spentBudget.stoppedUntil, now)}.`,
      advice: "To go on sooner, raise POSTERN_MAX_USD_PER_DAY and restart postern-work.",
    };
  } else if (workers === 0) {
    yield {
      code,
      text: `${inQueue}, and no worker is connected.`,
      advice: "Start a worker, such as postern-work.",
    };
  } else if (jobs.unservedFlow !== undefined) {
    const text = `Jobs of the flow “${printable(jobs.unservedFlow)}” wait, and no worker takes that flow.`;
    yield { code, text, advice: "Start postern-work with that --flow, or with none." };
  } else if (isUntaken(jobs, now)) {
    yield {
      code,
      text: `${inQueue}, ${oldest(oldestAt, now)}, and nothing takes ${waiting > 1 ? "them" : "it"}.`,
      advice: workers
        ? "A worker is connected but starts none: look at its output."
        : "Start a worker, such as postern-work --agent claude, or a consumer such as postern take --follow.",
    };
  }
}
