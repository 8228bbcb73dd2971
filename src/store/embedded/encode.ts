import type { Change, Put } from "../store.ts";
import { type JobLine, jobLine } from "./lines.ts";

/** A change whose values are JSON already. Text crosses to the store's thread for less than objects do. */
export interface EncodedChange extends Omit<Change, "put" | "record" | "enqueue"> {
  put: (Put & { value: string })[];
  record: { value: string; terms: string[] }[];
  enqueue: JobLine[];
}

export function encode({ put = [], record = [], enqueue = [], ...rest }: Change): EncodedChange {
  return {
    ...rest,
    put: put.map((row) => ({ ...row, value: JSON.stringify(row.value) })),
    record: record.map(({ value, terms }) => ({ value: JSON.stringify(value), terms })),
    enqueue: enqueue.map(jobLine),
  };
}
