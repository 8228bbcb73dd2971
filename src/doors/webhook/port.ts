import { MINUTE } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";

type Address = { hostname: string; port: number };
type Listen = (options: Address & { signal: AbortSignal }) => Deno.HttpServer<Deno.NetAddr>;

const REOPEN_GAP_MS = 10;

/**
 * Keeps the public port open. Deno's server never hangs up on a silent sender, and fails once such senders have
 * taken every file that the process may open. This drops them all at that point, and listens again.
 */
export class Port {
  readonly addr: Deno.NetAddr;
  #open: () => Deno.HttpServer<Deno.NetAddr>;
  #system: System;
  #server: Deno.HttpServer<Deno.NetAddr>;
  #connections = new AbortController();
  #closing = false;
  #reportedAt = -Infinity;

  /** Throws what `listen` throws the first time. */
  constructor(address: Address, listen: Listen, system: System) {
    this.#open = () => listen({ ...address, signal: this.#connections.signal });
    this.#system = system;
    this.#server = this.#open();
    this.addr = this.#server.addr;
    this.#keepOpen();
  }

  /** Resolves when the requests under way have been answered. */
  async shutdown(): Promise<void> {
    this.#closing = true;
    await this.#server.shutdown().catch(() => {});
  }

  async #keepOpen(): Promise<void> {
    for (let first = true; !this.#closing; first = false) {
      try {
        if (!first) this.#server = this.#open();
        return await this.#server.finished;
      } catch (error) {
        this.#connections.abort();
        this.#connections = new AbortController();
        this.#report(error);
        await this.#system.clock.sleep(REOPEN_GAP_MS);
      }
    }
  }

  #report(error: unknown): void {
    const { clock, log } = this.#system;
    if (clock.now() - this.#reportedAt < MINUTE) return;
    this.#reportedAt = clock.now();
    log.warn("connections_dropped", { reason: messageOf(error) });
  }
}
