import type { Listed, Source } from "../../forges/polling/source.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { Log } from "../../system/log.ts";

const REDISCOVER_EVERY = 10;

/** The repositories to poll: those configured, or else those that the source discovers. */
export class Roster {
  #source: Source;
  #log: Log;
  #discovers: boolean;
  #repos?: Listed[];
  #cyclesLeft = 0;

  constructor(source: Source, configured: string[] | undefined, log: Log) {
    this.#source = source;
    this.#log = log;
    this.#discovers = !configured;
    this.#repos = configured?.map((name) => ({ name }));
  }

  /** Called once a cycle. Throws only while there has never been a list. */
  async next(): Promise<Listed[]> {
    if (!this.#discovers || --this.#cyclesLeft > 0) return this.#repos!;
    let found: Listed[];
    try {
      found = await this.#source.grant!.list();
    } catch (error) {
      this.#log.warn("poll_discovery_failed", { reason: messageOf(error) });
      if (!this.#repos) throw error;
      return this.#repos;
    }
    if (!found.length && !this.#repos) throw new UsageError(this.#source.grant!.whenEmpty);
    if (found.length) this.#log.info("poll_repos_discovered", { repos: found.length });
    else this.#log.warn("poll_discovery_empty");
    this.#cyclesLeft = REDISCOVER_EVERY;
    return this.#repos = found;
  }
}
