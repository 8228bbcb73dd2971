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
  /** Each different value once, in lower case, with `FIELD` around its fields and `VALUE` before the next. */
  values: string;
  /** One character for each line of the segment, which counts from `FIRST_CODE` to its value. */
  codes: string;
}

// JSON escapes none of these, and a string without escapes is read several times as fast.
const FIELD = "|";
const VALUE = "\x7f";
const FIRST_CODE = 0x23;

const folded = (text: string): string => text.toLowerCase().replaceAll(VALUE, " ");
const asField = (text: string): string => FIELD + folded(text) + FIELD;

/** `lines` has a gap wherever one has been pruned. */
export function buildColumn(name: ColumnName, lines: (Recorded | undefined)[]): Column {
  const places = new Map<string, number>();
  const codes = Array.from(lines, (line) => {
    const value = line ? asField(FIELDS[name](line).join(FIELD)) : "";
    return FIRST_CODE + places.getOrInsert(value, places.size);
  });
  return { values: [...places.keys()].join(VALUE), codes: String.fromCharCode(...codes) };
}

/** A line can pass only if one of `needles` occurs in one of `columns`. */
export interface Condition {
  columns: ColumnName[];
  needles: string[];
}

export function conditionsOf(filter: Filter): Condition[] {
  const { subject, outcomes, reasons, doors, forges, repos, actors, words = [] } = filter;
  const oneOf = (column: ColumnName, names?: string[]): Condition[] =>
    names ? [{ columns: [column], needles: names.map(asField) }] : [];
  // An item's name spans two columns.
  const pieces = words.flatMap((word) => word.split(/(?=[#!])/)).filter(Boolean);
  return [
    ...[outcomes, reasons, doors, forges].flatMap((names) => oneOf("what", names)),
    ...oneOf("repo", repos),
    ...oneOf("repo", subject && "repos" in subject ? subject.repos : undefined),
    ...oneOf("actor", actors),
    ...pieces.map((piece) => ({ columns: COLUMN_NAMES, needles: [folded(piece)] })),
  ];
}

export const hasAny = (text: string, needles: string[]): boolean =>
  needles.some((needle) => text.includes(needle));

/** Sets `marks` to 1 at each line whose value has one of `needles`. */
export function markLines({ values, codes }: Column, needles: string[], marks: Uint8Array): void {
  const matches = new Uint8Array(FIRST_CODE + SEGMENT);
  for (const needle of needles) {
    // One pass that makes no strings: splitting would cost more than all the rest of a search.
    let hit = values.indexOf(needle);
    for (let code = FIRST_CODE, start = 0; hit >= 0; code++) {
      start = values.indexOf(VALUE, start) + 1 || values.length;
      if (hit >= start) continue;
      matches[code] = 1;
      hit = values.indexOf(needle, start);
    }
  }
  for (let i = 0; i < codes.length; i++) marks[i] |= matches[codes.charCodeAt(i)];
}

/** The repositories among the values of a `repo` column whose id or name is `field`. */
export function findRepos(values: string, field: string): { forge: string; id: string; name: string }[] {
  const needle = asField(field);
  const repos = [];
  for (let at = values.indexOf(needle); at >= 0; at = values.indexOf(needle, at + 1)) {
    const [, forge, id, name] = values.slice(values.lastIndexOf(VALUE, at) + 1).split(FIELD, 4);
    repos.push({ forge, id, name });
  }
  return repos;
}
