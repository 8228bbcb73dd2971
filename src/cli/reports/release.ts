import { loadSettings } from "../../config/settings.ts";
import type { InboxRow } from "../../intake/entry.ts";
import { Inbox } from "../../intake/inbox.ts";
import { Journal } from "../../history/journal.ts";
import { readRunningConfig } from "../../reports/running-config.ts";
import { tellChanges } from "../../reports/changes.ts";
import { type Filter, readFilter } from "../../reports/filter.ts";
import { liveInstances } from "../../health/heartbeat.ts";
import { resolveSubject } from "../../reports/resolve.ts";
import { shellWord } from "../../reports/shell.ts";
import { reportEvents } from "../../reports/events.ts";
import { itemName, subjectName } from "../../reports/subject.ts";
import { currentLine, heldEvent, unsettled } from "../../reports/unsettled.ts";
import { ago } from "../../reports/units.js";
import type { Outcome } from "../../history/decision.ts";
import { newestSeq } from "../../reports/search.ts";
import type { Store } from "../../store/store.ts";
import { UsageError } from "../../system/errors.ts";
import { paint } from "../../system/stdio.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { ruleSource } from "../flags.ts";
import { QUIET } from "../quiet.ts";
import { withStore } from "../existing-store.ts";
import { handOver, HistoryFollower, settleHere } from "./releasing.ts";
import { print, printJson } from "../print.ts";
import { answerLines, eventLines } from "./terminal.ts";

const DONE: Outcome[] = ["queued", "coalesced", "duplicate", "discarded"];

/** Exits 1 unless every event got its job, or was discarded as asked. */
export async function release(args: Args): Promise<number> {
  if (!args.operands.length && !args.has("all")) {
    throw new UsageError("release needs an id, or --all; postern release --all --dry-run shows what is held");
  }
  const filter = readFilter((name) => args.all(name), Date.now(), args.operands[0]);
  const rules = ruleSource(args);
  const settings = loadSettings(args.settings);

  return await withStore(async (store) => {
    filter.subject &&= await resolveSubject(store, filter.subject);
    const rows = await choose(store, filter, args.has("all"));
    const follower = new HistoryFollower(store, rows, await newestSeq(store));
    const inbox = new Inbox(store, new Journal(store, QUIET.log), QUIET.clock);
    const acts = rows.length > 0 && !args.has("dry-run");
    const changes = args.has("json") || args.has("discard") ? [] : rows.flatMap(changeLines);
    if (changes.length) print(changes);
    if (acts && changes.length && !isApproved()) {
      print(["Nothing was released."]);
      return 1;
    }
    if (acts && args.has("discard")) await Promise.all(rows.map((row) => inbox.discard(row)));
    else if (acts) {
      // A running postern has the credential, which this shell may not.
      const running = (await liveInstances(store, Date.now())).some(({ mode }) => mode !== "once");
      if (running && !args.has("label") && !args.has("triggers")) {
        await handOver(inbox, rows, follower);
      } else await settleHere(store, rows, settings, rules);
    }

    await follower.catchUp();
    const config = await readRunningConfig(store, Date.now());
    const events = await Promise.all(rows.map(async (row) => {
      const { delivery } = row.value.event;
      const since = follower.linesOf(row);
      // Its key changes when the forge names the event.
      const now = await inbox.read(since.at(-1)?.inbox ?? row.key);
      const open = now?.value.event.delivery === delivery ? [currentLine(now)] : [];
      const [report] = reportEvents([currentLine(row), ...since], open, config);
      return {
        ...report,
        title: heldEvent(row, config).title,
        changes: tellChanges(row.value),
        outcome: report.steps[report.steps.length - 1].outcome,
      };
    }));
    if (args.has("json")) printJson({ events });
    else {
      const counts = [...Map.groupBy(events, ({ outcome }) => outcome)]
        .map(([outcome, { length }]) => `${length} ${outcome}`).join(", ");
      print([
        ...events.flatMap((report) => [...eventLines(report, Date.now()), ""]),
        events.length ? `In all: ${counts}.` : "No held event matches.",
      ]);
    }
    return acts && !events.every(({ outcome }) => DONE.includes(outcome)) ? 1 : 0;
  }, settings);
}

function changeLines(row: InboxRow): string[] {
  const changes = tellChanges(row.value);
  if (!changes) return [];
  return [
    paint("bold", printable(`${itemName(currentLine(row))} was changed after it was asked for`)),
    ...changes.edits.map(({ deed, at }) => `  ${deed} ${ago(at, Date.now())}.`),
    ...Object.entries(changes.parts).flatMap(([name, text]) => [`  ${name}:`, ...answerLines(text, "  ")]),
    "  A release approves these changes. If there has been another since, it is held again.",
    "",
  ];
}

/** A script has nobody to ask. */
const isApproved = (): boolean =>
  !Deno.stdin.isTerminal() || !Deno.stdout.isTerminal() || confirm("Release it with these changes?");

/** In the order that they happened, which the jobs of one item keep. */
async function choose(store: Store, filter: Filter, all: boolean): Promise<InboxRow[]> {
  const rows = await unsettled(store, await store.keys("held"), filter);
  rows.sort((a, b) => a.value.event.at - b.value.event.at);
  if (all || !filter.subject) return rows;
  const name = subjectName(filter.subject);
  if (!rows.length) throw new UsageError(`nothing is held for ${name}; see postern why ${shellWord(name)}`);
  const deliveries = new Set(rows.map((row) => row.value.event.delivery));
  if (deliveries.size === 1) return rows;
  throw new UsageError(
    `${name} has ${rows.length} held events: name one (${
      [...deliveries].slice(0, 5).join(", ")
    }), or add --all`,
  );
}
