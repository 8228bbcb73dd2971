import { Redis } from "ioredis";
import { findProgram } from "../../scripts/programs.ts";
import { freePort, isListening } from "./ports.ts";
import { until } from "./wait.ts";

/** A real server of one's own, on loopback. `args` are further options, such as `--appendonly yes`. */
export class Valkey {
  port = freePort();
  url = `redis://127.0.0.1:${this.port}`;
  #dir = Deno.makeTempDirSync({ prefix: "postern-valkey-" });
  #args;
  #child;
  #client;

  static async start(...args) {
    const valkey = new Valkey();
    valkey.#args = args;
    await valkey.resume();
    return valkey;
  }

  get client() {
    return this.#client ??= new Redis(this.port, "127.0.0.1", {
      retryStrategy: () => 20,
      maxRetriesPerRequest: null,
    })
      .on("error", () => {});
  }

  async resume() {
    const args = ["--port", String(this.port), "--bind", "127.0.0.1", "--save", "", ...this.#args];
    this.#child = new Deno.Command(await findProgram("valkey"), { args, cwd: this.#dir, stdout: "null" })
      .spawn();
    await until(() => isListening(this.port), "Valkey to listen");
  }

  async kill() {
    this.#child?.kill("SIGKILL");
    await this.#child?.status;
    this.#child = undefined;
  }

  /** The waiting jobs, oldest first, as lines of the queue file would be. */
  async jobs() {
    const ids = (await this.client.lrange("bull:pi-jobs:wait", 0, -1)).reverse();
    const data = await Promise.all(ids.map((id) => this.client.hget(`bull:pi-jobs:${id}`, "data")));
    return ids.map((id, i) => ({ id, ...JSON.parse(data[i]) }));
  }

  async [Symbol.asyncDispose]() {
    this.#client?.disconnect();
    await this.kill();
    await Deno.remove(this.#dir, { recursive: true });
  }
}
