// The history's index, in ordinary rows. It is written in the background, so it costs a delivery nothing.
import { setImmediate } from "node:timers/promises";
import type { Recorded } from "../../history/decision.ts";
import { readHistory } from "../../history/history.ts";
import type { Put, Store } from "../../store/store.ts";
import {
  buildColumn,
  type Column,
  COLUMN_NAMES,
  type ColumnName,
  type Condition,
  hasAny,
  markLines,
  SEGMENT,
} from "./columns.ts";
import { mayHold, sketchOf } from "./sketch.ts";

const RANGE_KEY = "history-index";
const PAGE = 512;
/** Under a flood the index falls behind, rather than take time from the webhooks. */
const MOST_AT_ONCE = 8;

/** The segments from `first` up to, but not including, `end`. */
export interface Indexed {
  first: number;
  end: number;
}

interface Heading {
  /** Of its oldest line. */
  at: number;
  /** The characters that its ids use. They are most of its bytes, and most words cannot occur in them. */
  idLetters: string;
}

const headingKey = (segment: number): string => `${RANGE_KEY}:${segment}`;
const sketchKey = (segment: number): string => `${headingKey(segment)}:sketch`;
const partKey = (segment: number, name: ColumnName, part: keyof Column): string =>
  `${headingKey(segment)}:${name}:${part}`;

const keysOf = (segment: number): string[] => [
  headingKey(segment),
  sketchKey(segment),
  ...COLUMN_NAMES.flatMap((name) => [partKey(segment, name, "values"), partKey(segment, name, "codes")]),
];

export async function readIndexed(store: Store): Promise<Indexed> {
  return (await store.read<Indexed>(RANGE_KEY))?.value ?? { first: 0, end: 0 };
}

/** Empty once the segment has been pruned. */
export async function readPart(
  store: Store,
  segment: number,
  name: ColumnName,
  part: keyof Column,
): Promise<string> {
  return (await store.read<string>(partKey(segment, name, part)))?.value ?? "";
}

/** Indexes up to `most` of the segments that have filled, and drops those that have been pruned. */
export async function indexHistory(store: Store, most: number = MOST_AT_ONCE): Promise<void> {
  for (let done = 0; done < most; done++) {
    const [row, [oldest], [newest]] = await Promise.all([
      store.read<Indexed>(RANGE_KEY),
      readHistory(store, { after: 0, limit: 1 }),
      readHistory(store, { limit: 1 }),
    ]);
    const before = row?.value ?? { first: 0, end: 0 };
    const first = oldest ? Math.floor((oldest.seq - 1) / SEGMENT) : before.end;
    const next = Math.max(first, before.end);
    const isFull = !!newest && newest.seq >= (next + 1) * SEGMENT;
    const pruned = Math.max(0, Math.min(first, before.end) - before.first);
    if (!isFull && !pruned) return;
    const range: Indexed = { first, end: isFull ? next + 1 : next };
    await store.commit({
      expect: [[RANGE_KEY, row?.version]],
      put: [{ key: RANGE_KEY, value: range }, ...isFull ? await buildSegment(store, next) : []],
      remove: Array.from({ length: pruned }, (_, i) => keysOf(before.first + i)).flat(),
    });
  }
}

async function buildSegment(store: Store, segment: number): Promise<Put[]> {
  const start = segment * SEGMENT;
  const lines = Array<Recorded | undefined>(SEGMENT);
  for (let after = start; after < start + SEGMENT; after += PAGE) {
    for (const line of await readHistory(store, { after, before: after + PAGE + 1, limit: PAGE })) {
      lines[line.seq - start - 1] = line;
    }
    // The embedded store is synchronous: let webhooks in between pages.
    await setImmediate();
  }
  const heading: Heading = { at: lines.find(Boolean)?.at ?? 0, idLetters: "" };
  const rows: Put[] = [{ key: headingKey(segment), value: heading }];
  for (const name of COLUMN_NAMES) {
    const { values, codes } = buildColumn(name, lines);
    rows.push({ key: partKey(segment, name, "values"), value: values });
    rows.push({ key: partKey(segment, name, "codes"), value: codes });
    if (name === "ids") {
      heading.idLetters = [...new Set(values)].join("");
      rows.push({ key: sketchKey(segment), value: sketchOf(values) });
    }
    await setImmediate();
  }
  return rows;
}

export interface Sifted {
  /** The lines that may pass, newest first. */
  seqs: number[];
  oldest: { seq: number; at: number };
}

/** Finds the lines of one segment that meet all of `conditions`, reading only the columns it needs. */
export async function sift(store: Store, segment: number, conditions: Condition[]): Promise<Sifted> {
  const { at = 0, idLetters = "" } = (await store.read<Heading>(headingKey(segment)))?.value ?? {};
  const mayBeInAnId = async (needles: string[]): Promise<boolean> => {
    const fitting = needles.filter((needle) => [...needle].every((letter) => idLetters.includes(letter)));
    const sketch = fitting.length ? (await store.read<string>(sketchKey(segment)))?.value : undefined;
    return fitting.some((needle) => !sketch || mayHold(sketch, needle));
  };
  const oldest = { seq: segment * SEGMENT + 1, at };
  let places: number[] | undefined;
  for (const { columns, needles } of conditions) {
    const marks = new Uint8Array(SEGMENT);
    await Promise.all(columns.map(async (name) => {
      if (name === "ids" && !await mayBeInAnId(needles)) return;
      const values = await readPart(store, segment, name, "values");
      if (!hasAny(values, needles)) return;
      markLines({ values, codes: await readPart(store, segment, name, "codes") }, needles, marks);
    }));
    places = places ? places.filter((place) => marks[place]) : placesOf(marks);
    if (!places.length) break;
  }
  return { seqs: (places ?? []).map((place) => oldest.seq + place).reverse(), oldest };
}

function placesOf(marks: Uint8Array): number[] {
  const places = [];
  for (let place = marks.indexOf(1); place >= 0; place = marks.indexOf(1, place + 1)) places.push(place);
  return places;
}
