import { freePort } from "../../tests/support/ports.ts";
import type { Process, Stage } from "../../tests/support/stage.ts";

interface Instance {
  command: string;
  port: number;
  process: Process;
}

/** The posterns on one store. Each comes back on its own port after it is killed. */
export class Fleet {
  readonly instances: Instance[];
  kills = 0;
  /** The last words of each process that ended by itself. */
  readonly crashes: string[] = [];
  #stage: Stage;

  constructor(stage: Stage, commands: string[]) {
    this.#stage = stage;
    this.instances = commands.map((command) => {
      const port = freePort();
      return { command, port, process: this.#spawn(command, port) };
    });
  }

  /** Waits until all of them listen, so that the next kill meets one at work. */
  async ready(): Promise<void> {
    for (const instance of this.instances) {
      await instance.process.logged("receiver_started").catch(() => {});
    }
  }

  async killAndRestart(instance: Instance): Promise<void> {
    if (await this.#stop(instance, "SIGKILL")) this.kills++;
    instance.process = this.#spawn(instance.command, instance.port);
  }

  async stop(): Promise<void> {
    await Promise.all(this.instances.map((instance) => this.#stop(instance, "SIGTERM")));
  }

  async #stop({ process }: Instance, signal: string): Promise<boolean> {
    const running = process.code === undefined;
    if (!running) this.crashes.push(process.output.slice(-500));
    await process.stop(signal);
    return running;
  }

  #spawn(command: string, port: number): Process {
    return this.#stage.spawn([command], { env: { RECEIVER_PORT: String(port) } });
  }
}
