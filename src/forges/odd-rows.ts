// One row that a forge cannot show, or shows in an unknown shape, must not block the rest of its list.
import * as v from "valibot";
import { Time } from "./payload.ts";

type Schema<T> = v.GenericSchema<unknown, T>;

/** The fields in which the forges date their rows. */
const TIME_FIELDS = ["created_at", "updated_at", "createdAt", "timestamp", "publishedDate", "createdDate"];

/** Stands in a list for a row that cannot be read, so that paging still counts it. */
export class OddRow {
  /** The forge gave `null`, and so said itself that it cannot show the row. */
  readonly isNull: boolean;
  /** The latest time that it shows, or `Infinity` if it shows none. */
  readonly at: number;

  constructor(row: unknown) {
    const fields: Record<string, unknown> = Object(row);
    const times = TIME_FIELDS.map((name) => v.safeParse(Time, fields[name]))
      .flatMap((time) => time.success ? time.output : []);
    this.isNull = row === null;
    this.at = times.length ? Math.max(...times) : Infinity;
  }
}

export interface SortedRows<Row> {
  rows: Row[];
  odd: OddRow[];
}

/** A list in which each row is read by itself. */
export const eachRow = <Row>(row: Schema<Row>): Schema<(Row | OddRow)[]> =>
  v.array(v.pipe(
    v.unknown(),
    v.transform((given) => {
      const read = v.safeParse(row, given, { abortEarly: true });
      return read.success ? read.output : new OddRow(given);
    }),
  ));

export const sortRows = <Row>(all: (Row | OddRow)[]): SortedRows<Row> => ({
  rows: all.filter((row): row is Row => !(row instanceof OddRow)),
  odd: all.filter((row) => row instanceof OddRow),
});

/** A list's readable rows, and its odd ones. */
export const sortedRows = <Row>(row: Schema<Row>): Schema<SortedRows<Row>> =>
  v.pipe(eachRow(row), v.transform((all) => sortRows<Row>(all)));

/** A list without its odd rows, where a missing row can hide no change. */
export const readableRows = <Row>(row: Schema<Row>): Schema<Row[]> =>
  v.pipe(sortedRows(row), v.transform(({ rows }) => rows));

/** Whether one of them may be of something that was done from `time` on. */
export const mayBeSince = (time: number, odd: OddRow[] = []): boolean => odd.some(({ at }) => at >= time);
