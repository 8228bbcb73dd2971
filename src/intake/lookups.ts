import { type Connection, connectionFor, type Forge, ForgeError, type Identity } from "../forges/forge.ts";
import type { Actor, Event } from "../gate/event.ts";
import { type Facts, noFacts } from "../gate/facts.ts";
import type { Later } from "../gate/judge.ts";
import type { Clock } from "../system/clock.ts";
import { AccessCache, type Arrival } from "./access-cache.ts";

const accessQuestion = ({ forge, repo }: Event, { id }: Actor): string => `${forge} ${repo.id} ${id}`;

/** The gate's questions to the forges. */
export class Lookups {
  readonly access: AccessCache;
  #forges: Forge[];
  #asked = new Map<Connection, Promise<Identity>>();
  #identities = new Map<Connection, Identity>();

  constructor(forges: Forge[], clock: Clock) {
    this.#forges = forges;
    this.access = new AccessCache(clock);
  }

  /** `undefined` if the event came through a connection that this postern does not have. */
  connection(event: Event): Connection | undefined {
    return connectionFor(this.#forges, event);
  }

  /** The time on the clock of the event's forge, once that has answered anything. */
  forgeNow(event: Event): number | undefined {
    const budget = this.connection(event)?.budget;
    return budget?.hasAnswered ? budget.now() : undefined;
  }

  /** What the clock of the event's forge showed when postern's showed `time`, as far as that is known. */
  onForge(event: Event, time: number): number {
    return this.connection(event)?.budget.onForge(time) ?? time;
  }

  identity(connection: Connection): Promise<Identity> {
    return this.#asked.getOrInsertComputed(connection, () => this.#identify(connection));
  }

  /** What is known about `event` without asking the forge. */
  knownFacts(connection: Connection, event: Event): Facts {
    const { actor } = event;
    const facts = noFacts(connection.budget.now());
    facts.ownIds = this.#identities.get(connection)?.ids;
    if (actor && this.access.isKnownYes(accessQuestion(event, actor))) facts.writers.set(actor.id, true);
    return facts;
  }

  hasWrite(connection: Connection, event: Event, actor: Actor, arrival: Arrival): Promise<boolean | Later> {
    const ask = (): Promise<boolean> => connection.hasWrite(event, actor);
    return this.access.get(accessQuestion(event, actor), arrival, connection.budget.now(), ask);
  }

  isInTeam(
    connection: Connection,
    event: Event,
    actor: Actor,
    team: string,
    arrival: Arrival,
  ): Promise<boolean | Later> {
    const ask = (): Promise<boolean> =>
      connection.isInTeam?.(event, actor, team) ??
        Promise.reject(new ForgeError(`${event.forge} cannot tell who is in a team`, "never"));
    const question = `${event.forge} ${team.toLowerCase()} ${actor.id}`;
    return this.access.get(question, arrival, connection.budget.now(), ask);
  }

  async #identify(connection: Connection): Promise<Identity> {
    const identity = await connection.identify().catch((error) => {
      this.#asked.delete(connection);
      throw error;
    });
    this.#identities.set(connection, identity);
    return identity;
  }
}
