// Whether postern runs, and whether its rules are fit to work with.
import { kindNamed } from "../../forges/registry.ts";
import { BEAT_EVERY, type Instance, SILENT_AFTER } from "../../health/heartbeat.ts";
import { DAY, HOUR, isoSecond } from "../../system/clock.ts";
import { plural, printable } from "../../system/text.ts";
import type { Presence } from "../presence.ts";
import { ago, duration } from "../units.js";
import { asClause, type Problem } from "./problem.ts";

/** Each door that an instance keeps, with the rules that it keeps it for. */
function doorsServedBy({ forges, rules: { source, flags } }: Instance): string[] {
  const doors = forges.flatMap(({ name, webhooks, connections }) => [
    ...webhooks ? [name] : [],
    ...connections.flatMap(({ watch }) => watch ?? []),
  ]);
  return doors.map((door) => JSON.stringify([door, source, flags]));
}

/** Those that fell silent beside others, none of which has started since or serves the same doors. */
export function lostInstances({ instances, silent }: Presence): Instance[] {
  if (!instances.length) return [];
  const covered = new Set(instances.flatMap(doorsServedBy));
  return silent.filter((one) =>
    one.forges && one.mode !== "once" && !instances.some(({ startedAt }) => startedAt >= one.beatAt) &&
    doorsServedBy(one).some((door) => !covered.has(door))
  );
}

export function* instanceProblems(presence: Presence): Generator<Problem> {
  const { now, instances, silent, cycles } = presence;
  const ahead = Math.max(...instances.map(({ beatAt }) => beatAt - now));
  if (ahead > SILENT_AFTER) {
    yield {
      code: "clocks-differ",
      text: `A postern's latest report is dated ${
        duration(ahead)
      } ahead of this clock, so it may not be running.`,
      advice: "Set the clocks of the machines that share the store, and check that it runs.",
    };
  }
  for (const { mode, host, beatAt } of lostInstances(presence)) {
    yield {
      code: "instance-lost",
      text: `A postern ${mode}${host ? ` on ${printable(host)}` : ""} last reported ${ago(beatAt, now)}, ` +
        "and no other does its work.",
      advice:
        "Start it again; if it does run, check its clock and its output. Any start clears this, as does a day.",
    };
  }
  if (instances.length) return;
  const vanished = silent.length > 0;
  const cycle = cycles.at(-1);
  const polled = cycle ? ` It last polled ${ago(cycle.at, now)}.` : "";
  const unlessTimed = cycle ? ", unless a timer runs postern poll --once" : "";
  yield {
    code: "not-running",
    text: `postern is not running${vanished ? ", or has stopped reporting" : ""}.${polled}`,
    advice: vanished
      ? "Start it with postern run. If it does run, check its clock, and read its output."
      : `Start it with postern run${unlessTimed}.`,
  };
}

export function* ruleProblems({ instances, connections, doors }: Presence): Generator<Problem> {
  for (const { rules: { source, inForce, invalid } } of instances) {
    if (invalid) {
      yield {
        code: "rules-invalid",
        text: `The latest edit of ${source} is not in force, and the rules from before it are: ${
          asClause(invalid)
        }.`,
        advice: "Mend the file until postern check passes. postern then takes it without a restart.",
      };
    } else if (!inForce.length) {
      yield {
        code: "rules-empty",
        text: `${source} has no live rule, so nothing can start a job.`,
        advice: "Add a rule, and test it with postern check.",
      };
    }
    for (const forge of new Set(inForce.map((rule) => rule.forge))) {
      const own = connections.filter((connection) => connection.forge === forge);
      if (own.some(({ watch }) => watch) || doors.some((door) => door.forge === forge)) continue;
      const { title, needs } = kindNamed(forge);
      yield {
        code: "rules-idle",
        forge,
        text: `${source} has ${title} rules, but postern neither polls ${title} nor receives its webhooks.`,
        advice: own.length
          ? "Give it a webhook secret or repositories to poll, and use postern run; or remove those rules."
          : `Set ${needs} and restart, or remove those rules.`,
      };
    }
  }
}

/** One problem for them all, as they mostly share a cause. A chore that stumbles once is no news. */
export function* upkeepProblems({ instances }: Presence): Generator<Problem> {
  for (const { failingChores, beatAt } of instances) {
    const lasting = failingChores.filter(({ since, lastAt }) => lastAt - since >= BEAT_EVERY);
    if (!lasting.length) continue;
    const [{ since, reason }] = lasting;
    const which = lasting.map(({ chore }) => chore).join(", ");
    const text = `postern's background work (${which}) began to fail ${ago(since, beatAt)}: ${
      asClause(reason)
    }.`;
    yield {
      code: "upkeep-failing",
      text,
      advice: "Mend that cause. postern keeps trying, and needs no restart.",
    };
  }
}

/** What stops no new request, but leaves somebody uninformed. */
export function* outputProblems(instance: Instance): Generator<Problem> {
  const { beatAt, droppedAt, droppedLogLines, feedback, storeLostAt } = instance;
  if (storeLostAt && beatAt - storeLostAt < DAY) {
    yield {
      code: "store-went-back",
      text: `Valkey came back without its latest writes at ${isoSecond(storeLostAt)}, ` +
        "so requests and waiting jobs from before then may be lost.",
      advice:
        "Ask again for what got no answer, and run Valkey with --appendonly yes. This clears after a day.",
    };
  }
  for (const { forge, reason, since, forbidden } of feedback?.failures ?? []) {
    if (forbidden) continue;
    yield {
      code: "feedback-failing",
      forge,
      text: `Answering on ${kindNamed(forge).title} began to fail ${ago(since, beatAt)}: ${
        asClause(reason)
      }.`,
      advice: "Jobs go on, and postern keeps trying. POSTERN_FEEDBACK=off stops it.",
    };
  }
  if (droppedAt && beatAt - droppedAt < HOUR) {
    yield {
      code: "log-dropped",
      text: `postern has dropped ${plural(droppedLogLines, "log line")}, as its output is not being read.`,
      advice: "Mend whatever reads its standard output. postern log still has every decision.",
    };
  }
}
