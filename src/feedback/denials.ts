import type { Request } from "../history/decision.ts";
import { type Clock, MINUTE, stopwatch } from "../system/clock.ts";
import type { Channel } from "./steps.ts";

/** One denial may be peculiar to its item. On this many items in a row, it is the credential. */
const CONVINCING = 3;
const SILENCE = 10 * MINUTE;

const placeOf = ({ repo, type }: Request, channel: Channel): string => `${repo.id} ${type} ${channel}`;

/** Where the credential may not write, so that a read-only one costs a call only now and then. */
export class Denials {
  #clock: Clock;
  #places = new Map<string, { items: Set<number>; age: () => number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  note(request: Request, channel: Channel): void {
    const items = this.#places.get(placeOf(request, channel))?.items ?? new Set();
    if (items.size < CONVINCING) items.add(request.number);
    this.#places.set(placeOf(request, channel), { items, age: stopwatch(this.#clock) });
  }

  clear(request: Request, channel: Channel): void {
    this.#places.delete(placeOf(request, channel));
  }

  rulesOut(request: Request, channel: Channel): boolean {
    const place = this.#places.get(placeOf(request, channel));
    return !!place && place.items.size >= CONVINCING && place.age() < SILENCE;
  }
}
