// A processor does one step for many deliveries much faster than all the steps for each in turn, as the code stays
// in its caches. So a busy door works in groups, while a quiet one makes nothing wait.
import { batched } from "../../system/batch.ts";

/** The door is busy if one turn of the event loop brings this many requests. */
const BUSY = 16;
const FULL_GROUP = 16;
const LONGEST_WAIT_MS = 10;

type Handler = (request: Request) => Response | Promise<Response>;

export class Groups {
  #isBusy = false;
  #waiting: (() => void)[] = [];
  #timer?: ReturnType<typeof setTimeout>;

  /** Calls `handler` for all the requests of one turn together, and not for each between two reads of a socket. */
  byTurn(handler: Handler): Handler {
    return batched<Request, Response>((requests) => {
      this.#isBusy = requests.length >= BUSY;
      return requests.map((request) => handler(request));
    });
  }

  /** Few deliveries of a turn carry an event, so at a busy door those wait for more. They keep their order. */
  waitForOthers(): Promise<void> {
    return new Promise((resolve) => {
      const mustWait = this.#isBusy || this.#waiting.length > 0;
      this.#waiting.push(resolve);
      if (!mustWait || this.#waiting.length === FULL_GROUP) this.#release();
      else this.#timer ??= setTimeout(() => this.#release(), LONGEST_WAIT_MS);
    });
  }

  #release(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // The rest of this turn joins those that have just gone on.
    this.#isBusy = false;
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
