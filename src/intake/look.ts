// One look at the checks on a watched commit, and the transition that they call for.
import type { ForgeCheck } from "../forges/checks.ts";
import { plainLog, plainName } from "../forges/checks-log.ts";
import { ForgeError } from "../forges/forge.ts";
import { hasStatus } from "../forges/http.ts";
import { judgeChecks } from "../gate/checks.ts";
import type { Later } from "../gate/judge.ts";
import type { WatchEnd } from "../gate/reasons.ts";
import { type ChecksReport, checksReportKey, type FailingCheck } from "../jobs/agents-work.ts";
import { readJob } from "../jobs/read.ts";
import { KEPT_DAYS } from "../store/queue.ts";
import { DAY } from "../system/clock.ts";
import { messageOf } from "../system/errors.ts";
import { digest } from "../system/text.ts";
import { endingKey, type Watching } from "./entry.ts";
import { followUp } from "./follow-up.ts";
import type { IntakeParts } from "./parts.ts";
import type { Snapshot } from "./snapshot.ts";
import { type Current, end, type Transition, wait } from "./transition.ts";
import { afterError, SECOND_LOOK } from "./waits.ts";

/** About as many as a prompt has room for. */
const MOST = { names: 20, logs: 4 };
const RUNNING: Later = { kind: "later", reason: "checks_running" };

/** The entry as it stands at the moment of asking, since a look takes time. */
type CurrentWatch = () => Current<Watching>;

export async function lookAtChecks(
  parts: IntakeParts,
  current: CurrentWatch,
  snapshot: Snapshot,
): Promise<Transition> {
  // A store that went back, or a commit that was repeated, may have brought the watch back.
  if (await snapshot.read(endingKey(current().event))) return end(current());
  try {
    return await look(parts, current, snapshot);
  } catch (error) {
    const detail = messageOf(error);
    const isFinal = afterError(error) === "hopeless" || hasStatus(error, 403);
    const later: Later = { kind: "later", reason: "lookup_failed", cause: "checks-unread", detail };
    return (!isFinal && lookAgain(current(), later)) || endWatch(current(), "checks-unreadable", [], detail);
  }
}

async function look(parts: IntakeParts, current: CurrentWatch, snapshot: Snapshot): Promise<Transition> {
  const { event, entry: { watch } } = current();
  if ((await readJob(parts.store, watch.pushedBy))?.withdrawn) {
    return endWatch(current(), "request-withdrawn");
  }
  const connection = parts.lookups.connection(event);
  if (!connection?.checks) throw new ForgeError(`this postern has no credential for ${event.repo.name}`);
  connection.budget.refuseIfShort();
  const pull = await connection.checks(event);
  if (!pull.isOpen) return endWatch(current(), "pull-closed");
  if (pull.head !== watch.commit) {
    // The forge may not show the agent's push yet.
    const mayLag = !pull.head || pull.head === watch.parent;
    return (mayLag && lookAgain(current(), { ...RUNNING, cause: "push-not-shown" })) ||
      endWatch(current(), "pushed-since");
  }

  const all = await pull.checks();
  const { state, checks } = judgeChecks(all);
  if (state === "none") {
    return lookAgain(current(), { ...RUNNING, cause: "no-checks" }) ?? endWatch(current(), "no-checks");
  }
  // One check may end before another has appeared, so a result counts once two looks in a row have found it.
  const seen = digest(all.map(({ name, state }) => `${state} ${name}`).sort().join("\n"));
  if (state === "running" || seen !== watch.seen) {
    const later = state === "running" ? RUNNING : { ...RUNNING, delay: SECOND_LOOK };
    return lookAgain(current(), later, seen) ?? endWatch(current(), "checks-too-slow", checks);
  }

  if (state === "passed") return endWatch(current(), "checks-passed");
  if (state === "stopped") return endWatch(current(), "checks-stopped", checks);
  if (watch.commit === watch.parent) return endWatch(current(), "checks-unmended", checks);
  const next = watch.hasRoundsLeft && await followUp(parts, current, await failuresOf(checks), snapshot);
  return next || endWatch(current(), "checks-still-failing", checks);
}

/** `undefined` if the time for this wait is up. */
function lookAgain(current: Current<Watching>, later: Later, seen?: string): Transition | undefined {
  const { entry, now } = current;
  return wait({ ...current, entry: { ...entry, received: now, watch: { ...entry.watch, seen } } }, later);
}

function failuresOf(checks: ForgeCheck[]): Promise<FailingCheck[]> {
  return Promise.all(
    checks.slice(0, MOST.names).map(async (check, i) => (
      { name: plainName(check), log: i < MOST.logs ? await plainLog(check) : undefined }
    )),
  );
}

/** The line of history says why it ended. The checks' names are only in the report, for the requester. */
function endWatch(
  current: Current<Watching>,
  reason: WatchEnd,
  checks: ForgeCheck[] = [],
  detail?: string,
): Transition {
  const { now, entry: { watch: { pushedBy, commit, url } } } = current;
  const names = checks.slice(0, MOST.names).map(plainName);
  const value: ChecksReport = { reason, at: now, commit, url, names, count: checks.length };
  const isFailing = reason === "checks-still-failing" || reason === "checks-unmended";
  return end(
    current,
    { outcome: isFailing ? "refused" : "ignored", reason, detail, jobs: [pushedBy] },
    { put: [{ key: checksReportKey(pushedBy), value, expires: now + KEPT_DAYS * DAY }] },
  );
}
