import { type Connection, connectionFor, type Forge, ForgeError, type Identity } from "../forges/forge.ts";
import type { Actor, Event } from "../gate/event.ts";
import type { Later } from "../gate/judge.ts";
import type { Clock } from "../system/clock.ts";
import { Answers, type Arrival } from "./answers.ts";

const accessQuestion = ({ forge, repo }: Event, { id }: Actor): string => `${forge} ${repo.id} ${id}`;

/** The gate's questions to the forges. */
export class Lookups {
  readonly answers: Answers;
  #forges: Forge[];
  #asked = new Map<Connection, Promise<Identity>>();
  #identities = new Map<Connection, Identity>();

  constructor(forges: Forge[], clock: Clock) {
    this.#forges = forges;
    this.answers = new Answers(clock);
  }

  /** `undefined` if the event came through a connection that this postern does not have. */
  connection(event: Event): Connection | undefined {
    return connectionFor(this.#forges, event);
  }

  identity(connection: Connection): Promise<Identity> {
    return this.#asked.getOrInsertComputed(connection, () => this.#identify(connection));
  }

  knownIdentity(connection: Connection): Identity | undefined {
    return this.#identities.get(connection);
  }

  isKnownWriter(event: Event, actor: Actor): boolean {
    return this.answers.isKnownYes(accessQuestion(event, actor));
  }

  hasWrite(connection: Connection, event: Event, actor: Actor, arrival: Arrival): Promise<boolean | Later> {
    const ask = (): Promise<boolean> => connection.hasWrite(event, actor);
    return this.answers.get(accessQuestion(event, actor), arrival, connection.budget.now(), ask);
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
    return this.answers.get(question, arrival, connection.budget.now(), ask);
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
