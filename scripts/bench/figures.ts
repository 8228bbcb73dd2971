export type Row = Record<string, string | number>;

const MICROSECONDS_PER_TICK = 10_000;

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
}

export const median = (values: number[]): number => percentile(values, 0.5);

export const ratio = (ours: number, theirs: number): string => `${(ours / theirs).toFixed(2)}x`;

const cell = (value: string | number = ""): string =>
  typeof value === "string"
    ? value
    : value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

/** As Markdown, ready for docs/performance.md. */
export function printTable(title: string, rows: Row[]): void {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => cell(row[column])))];
  const widths = columns.map((_, i) => Math.max(...lines.map((line) => line[i].length)));
  lines.splice(1, 0, widths.map((width) => "-".repeat(width)));
  const table = lines.map((line) => `| ${line.map((text, i) => text.padEnd(widths[i])).join(" | ")} |`);
  console.log(["", title, "", ...table].join("\n"));
}

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** The CPU time of a process and the children that it has waited for, in µs. Linux only. */
export function cpuTimeOf(pid: number): number {
  const fields = Deno.readTextFileSync(`/proc/${pid}/stat`).split(") ")[1].split(" ");
  const ticks = fields.slice(11, 15).reduce((sum, text) => sum + Number(text), 0);
  return ticks * MICROSECONDS_PER_TICK;
}

/** A process's resident memory in MB, now (`VmRSS`) or at its peak (`VmHWM`). Linux only. */
export function memoryOf(pid: number, field: "VmRSS" | "VmHWM"): number {
  const status = Deno.readTextFileSync(`/proc/${pid}/status`);
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) / 1024;
}
