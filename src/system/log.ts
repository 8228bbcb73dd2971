import { wholeSecond } from "./clock.ts";
import { jsonLine } from "./json.ts";
import { LineWriter, paint, type Style } from "./stdio.ts";
import { printable } from "./text.ts";

/** Never a title, a body, a login or a secret. A terminal shows `message`, if any, in place of the rest. */
export type Fields = { message?: string; [name: string]: unknown };
type Level = "info" | "warn";
export type Log = Record<Level, (event: string, fields?: Fields) => void>;

const STYLES: Record<Level, Style> = { info: "cyan", warn: "yellow" };

function forPeople(level: Level, event: string, { message, ...fields }: Fields): string {
  const pairs = Object.entries(fields).filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`);
  const text = message === undefined
    ? `${paint(STYLES[level], event)} ${printable(pairs.join(" "))}`
    : (level === "warn" ? paint("yellow", "warning: ") : "") + printable(message);
  return `${paint("dim", new Date().toTimeString().slice(0, 8))} ${text}`;
}

let second = { at: 0, text: "" };

/** Formatting a date costs more than the rest of a line, so each second is formatted once. */
function isoTime(now: number): string {
  const at = wholeSecond(now);
  if (at !== second.at) second = { at, text: new Date(at).toISOString().slice(0, -"000Z".length) };
  return `${second.text}${String(now - at).padStart(3, "0")}Z`;
}

/** Many deliveries get a line, so this joins text rather than merge objects. */
function forMachines(level: Level, event: string, fields: Fields): string {
  const start = `{"event":"${event}","level":"${level}","time":"${isoTime(Date.now())}"`;
  const rest = jsonLine(fields);
  return rest === "{}" ? `${start}}` : `${start},${rest.slice(1)}`;
}

let stdout: LineWriter | undefined;

/** Logs to standard output, and never waits for it: readable on a terminal, JSON lines otherwise. */
export function stdoutLog(): Log {
  const format = Deno.stdout.isTerminal() ? forPeople : forMachines;
  const lineWriter = stdout ??= new LineWriter(
    Deno.stdout,
    (count) => log.warn("log_lines_dropped", { count }),
  );
  addEventListener("unload", () => lineWriter.flushIfIdle());
  const at = (level: Level) => (event: string, fields: Fields = {}) =>
    lineWriter.add(format(level, event, fields));
  const log: Log = { info: at("info"), warn: at("warn") };
  return log;
}

/** How many lines this process could not write, because nothing read them. */
export const droppedLogLines = (): number => stdout?.dropped ?? 0;

/** Await this before an exit, or the last lines may be lost. It gives up on a reader that takes nothing. */
export const drainLog = async (): Promise<void> => await stdout?.drain();

export const silentLog: Log = { info() {}, warn() {} };
