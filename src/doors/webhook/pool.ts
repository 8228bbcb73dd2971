import { Rejection } from "../../forges/forge.ts";

export interface Upload {
  started: number;
  bytes: number;
  pool: Pool;
  abandon(why: Rejection): void;
}

/** Uploads that share a memory budget. When it runs out the oldest goes, since a real delivery arrives at once. */
export class Pool {
  /** In the order they joined. */
  readonly uploads = new Set<Upload>();
  #free: number;

  constructor(budget: number) {
    this.#free = budget;
  }

  charge(upload: Upload, bytes: number): void {
    this.uploads.add(upload);
    upload.bytes += bytes;
    this.#free -= bytes;
    while (this.#free < 0) abandon(this.uploads.values().next().value!, new Rejection(503, "busy"));
  }

  release(upload: Upload): void {
    if (this.uploads.delete(upload)) this.#free += upload.bytes;
    upload.bytes = 0;
  }
}

export function abandon(upload: Upload, why: Rejection): void {
  upload.pool.release(upload);
  upload.abandon(why);
}
