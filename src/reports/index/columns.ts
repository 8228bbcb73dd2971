// A segment of history as columns, which say where a filter may match without parsing any line.
import type { Decision, Recorded } from "../../history/decision.ts";
import type { Filter } from "../filter.ts";
import { itemMark } from "../subject.ts";

/** Segment `n` has the lines after `n * SEGMENT`, up to the next multiple. */
export const SEGMENT = 4096;

/** Between them they hold every field that a filter reads. */
const FIELDS = {
  what: (line: Decision): unknown[] => {
    const { forge, door, event, labels, outcome, reason, detail, flow } = line;
    return [forge, door, event, labels, outcome, reason, detail, flow];
  },
  repo: ({ forge, repoId, repo }: Decision): unknown[] => [forge, repoId, repo],
  actor: ({ actor }: Decision): unknown[] => [actor],
  number: (line: Decision): unknown[] => [line.number && `${itemMark(line)}${line.number}`],
  ids: ({ delivery, jobs }: Decision): unknown[] => [delivery, jobs],
};

export type ColumnName = keyof typeof FIELDS;
export const COLUMN_NAMES = Object.keys(FIELDS) as ColumnName[];

export interface Column {
  /** Each different value once, on a line of its own, in lower case and with tabs around its fields. */
  values: string;
  /** One character for each line of the segment, which counts from `FIRST_CODE` to its value. */
  codes: string;
}

/** Past the characters that JSON escapes. */
const FIRST_CODE = 0x23;

/** `lines` has a gap wherever one has been pruned. */
export function buildColumn(name: ColumnName, lines: (Recorded | undefined)[]): Column {
  const places = new Map<string, number>();
  const codes = Array.from(lines, (line) => {
    const value = line ? `\t${FIELDS[name](line).join("\t")}\t`.replaceAll("\n", " ").toLowerCase() : "";
    return FIRST_CODE + places.getOrInsert(value, places.size);
  });
  return { values: [...places.keys()].join("\n"), codes: String.fromCharCode(...codes) };
}

/** A line can pass only if one of `needles` occurs in one of `columns`. */
export interface Condition {
  columns: ColumnName[];
  needles: string[];
}

export function conditionsOf(filter: Filter): Condition[] {
  const { subject, outcomes, reasons, doors, forges, repos, actors, words = [] } = filter;
  const oneOf = (column: ColumnName, names?: string[]): Condition[] =>
    names ? [{ columns: [column], needles: names.map((name) => `\t${name.toLowerCase()}\t`) }] : [];
  // An item's name spans two columns.
  const pieces = words.flatMap((word) => word.split(/(?=[#!])/)).filter(Boolean);
  return [
    ...[outcomes, reasons, doors, forges].flatMap((names) => oneOf("what", names)),
    ...oneOf("repo", repos),
    ...oneOf("repo", subject && "repos" in subject ? subject.repos : undefined),
    ...oneOf("actor", actors),
    ...pieces.map((piece) => ({ columns: COLUMN_NAMES, needles: [piece] })),
  ];
}

/** Sets `marks` to 1 at each line whose value has one of `needles`. */
export function markLines({ values, codes }: Column, needles: string[], marks: Uint8Array): void {
  if (!needles.some((needle) => values.includes(needle))) return;
  const matches = values.split("\n").map((value) => needles.some((needle) => value.includes(needle)));
  for (let i = 0; i < codes.length; i++) {
    if (matches[codes.charCodeAt(i) - FIRST_CODE]) marks[i] = 1;
  }
}

/** The repositories in a `repo` column whose id or name is `field`. */
export function findRepos({ values }: Column, field: string): { forge: string; id: string; name: string }[] {
  const needle = `\t${field.toLowerCase()}\t`;
  const repos = [];
  for (let at = values.indexOf(needle); at >= 0; at = values.indexOf(needle, at + 1)) {
    const start = values.lastIndexOf("\n", at) + 1;
    const [, forge, id, name] = values.slice(start).split("\t", 4);
    repos.push({ forge, id, name });
  }
  return repos;
}
