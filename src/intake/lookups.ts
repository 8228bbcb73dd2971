import { type Connection, connectionFor, type Forge, ForgeError, type Identity } from "../forges/forge.ts";
import type { Actor, Event } from "../gate/event.ts";
import type { Confirmation } from "../gate/facts.ts";
import { type Clock, MINUTE } from "../system/clock.ts";

const ACCESS_LASTS = MINUTE;

/** The gate's questions to the forges. Events that ask the same thing share one request. */
export class Lookups {
  #forges: Forge[];
  #clock: Clock;
  #identities = new Map<Connection, Promise<Identity>>();
  /** Oldest first. */
  #access = new Map<string, { asked: number; writes: Promise<boolean> }>();

  constructor(forges: Forge[], clock: Clock) {
    this.#forges = forges;
    this.#clock = clock;
  }

  identity(connection: Connection): Promise<Identity> {
    return this.#identities.getOrInsertComputed(connection, () =>
      connection.identify().catch((error) => {
        this.#identities.delete(connection);
        throw error;
      }));
  }

  async hasWrite(event: Event, actor: Actor, received: number): Promise<boolean> {
    const now = this.#clock.now();
    for (const [key, { asked }] of this.#access) {
      if (now - asked < ACCESS_LASTS) break;
      this.#access.delete(key);
    }
    const key = `${event.forge} ${event.repo.id} ${actor.id}`;
    // A refusal is final, so it cannot rest on an answer from before the event: access may be that new.
    for (let known, stale; (known = this.#access.get(key)) && known !== stale; stale = known) {
      if (await known.writes) return true;
      if (known.asked >= received) return false;
    }
    const lookup = { asked: this.#clock.now(), writes: this.connection(event).hasWrite(event, actor) };
    this.#access.delete(key);
    this.#access.set(key, lookup);
    return await lookup.writes.catch((error) => {
      if (this.#access.get(key) === lookup) this.#access.delete(key);
      throw error;
    });
  }

  confirm(event: Event, received: number): Promise<Confirmation> {
    return this.connection(event).confirm!(event, received);
  }

  connection(event: Event): Connection {
    const connection = connectionFor(this.#forges, event);
    if (!connection) throw new ForgeError(`${event.forge} is not configured`);
    return connection;
  }
}
