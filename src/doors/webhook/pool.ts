import { Rejection } from "../../forges/forge.ts";

export interface Reading {
  started: number;
  bytes: number;
  pool: Pool;
  abandon(why: Rejection): void;
}

/** Readings that share a memory budget. When it runs out the oldest goes, since a real delivery arrives at once. */
export class Pool {
  /** In the order they joined. */
  readonly readings = new Set<Reading>();
  #free: number;

  constructor(budget: number) {
    this.#free = budget;
  }

  charge(reading: Reading, bytes: number): void {
    this.readings.add(reading);
    reading.bytes += bytes;
    this.#free -= bytes;
    while (this.#free < 0) abandon(this.readings.values().next().value!, new Rejection(503, "busy"));
  }

  release(reading: Reading): void {
    if (this.readings.delete(reading)) this.#free += reading.bytes;
    reading.bytes = 0;
  }
}

export function abandon(reading: Reading, why: Rejection): void {
  reading.pool.release(reading);
  reading.abandon(why);
}
