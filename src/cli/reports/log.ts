import { readValue } from "../../config/settings.ts";
import { readRunningConfig } from "../../reports/running-config.ts";
import { type Filter, readFilter } from "../../reports/filter.ts";
import { toJson } from "../../reports/json.ts";
import { resolveSubject } from "../../reports/resolve.ts";
import { search } from "../../reports/search.ts";
import { DOORS, tell } from "../../reports/sentences.ts";
import { itemName } from "../../reports/subject.ts";
import { duration, wasSeenLate } from "../../reports/units.js";
import type { Recorded } from "../../history/decision.ts";
import type { Store } from "../../store/store.ts";
import { MINUTE, SECOND, systemClock } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import { paint } from "../../system/stdio.ts";
import { printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { stopSignal } from "../signals.ts";
import { withStore } from "../existing-store.ts";
import { print } from "../print.ts";
import { outcomeCell } from "./terminal.ts";

const FOLLOW_EVERY = SECOND / 4;
const WIDEST_COLUMN = 36;

/** Prints lines that are given newest first. */
type Show = (lines: Recorded[]) => void;

export async function log(args: Args): Promise<void> {
  const filter = readFilter((name) => args.all(name), Date.now(), args.operands[0]);
  const limit = readValue(
    "--limit",
    args.one("limit"),
    (given, name) => given.integer(name, filter.since === undefined ? 50 : Infinity),
  );
  await withStore(async (store) => {
    const show = args.has("json") ? await asJson(store) : inColumns();
    filter.subject &&= await resolveSubject(store, filter.subject);
    const { lines, head } = await search(store, filter, { limit });
    show(lines);
    if (args.has("follow")) await follow(store, filter, head, show);
    else if (!lines.length && !args.has("json")) {
      console.error(head ? "Nothing in the history matches." : "Nothing has arrived yet.");
    }
  });
}

async function follow(store: Store, filter: Filter, after: number, show: Show): Promise<void> {
  const stop = stopSignal();
  for (let away = false; !stop.aborted; await systemClock.sleep(FOLLOW_EVERY, stop)) {
    const found = await search(store, filter, { after, limit: Infinity }).catch((error) => {
      if (!away) console.error(`postern: waiting for the store: ${printable(messageOf(error))}`);
    });
    away = !found;
    if (!found) continue;
    show(found.lines);
    after = found.head;
  }
}

async function asJson(store: Store): Promise<Show> {
  const config = await readRunningConfig(store, Date.now());
  return (lines) => print(lines.toReversed().map((line) => toJson(tell(line, config))));
}

function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * MINUTE);
  return shifted.toISOString().slice(5, 19).replace("T", " ");
}

/** Columns only ever widen, so those of a followed log stay in line. */
function inColumns(): Show {
  const widths = [0, 0, 0];
  return (lines) => {
    // A line that decides nothing is written a moment late.
    const rows = lines.toReversed().sort((a, b) => a.at - b.at).map((line) => {
      const event = line.labels?.length ? `${line.event} ${line.labels.join(",")}` : line.event;
      const cells = [itemName(line) ?? "-", event, line.actor ?? "-"].map(printable);
      cells.forEach((cell, i) => widths[i] = Math.max(widths[i], Math.min(cell.length, WIDEST_COLUMN)));
      return { line, cells };
    });
    print(rows.map(({ line, cells }) =>
      [
        paint("dim", localTime(line.at)),
        outcomeCell(line.outcome),
        paint("dim", line.door.padEnd(7)),
        ...cells.map((cell, i) => cell.padEnd(widths[i])),
        printable(resultOf(line)) + paint("dim", timingOf(line)),
      ].join("  ").trimEnd()
    ));
  };
}

function resultOf({ jobs, firstDoor, reason, detail }: Recorded): string {
  return [jobs?.join(",") ?? (firstDoor && `first ${DOORS[firstDoor]}`), reason, detail].filter(Boolean).join(
    ": ",
  );
}

function timingOf(line: Recorded): string {
  const { outcome, at, doneAt = at, attempt, again, ms } = line;
  if (attempt) return ` (attempt ${attempt}, ${duration(ms)} since queued)`;
  const late = !again && wasSeenLate(line) ? ` (done ${duration(at - doneAt)} earlier)` : "";
  return (outcome === "queued" ? ` in ${duration(ms)}` : "") + late;
}
