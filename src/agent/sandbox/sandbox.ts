// What an agent may touch while it runs.

export interface SandboxRules {
  /** Its checkout and its scratch home. */
  writable: string[];
  /** What it may read besides those and the system, such as its own install. */
  readable: string[];
  /** As in `--allow-host`: names or patterns, each perhaps with a port. `*` is any public address. */
  hosts: string[];
  /** Called for each connection that is refused. */
  blocked(host: string): void;
}

export interface Command {
  /** The program's path, and its arguments. */
  command: string[];
  /** The whole environment. */
  env: Record<string, string>;
  cwd: string;
}

/** One job's sandbox. Disposing of it closes its way to the network. */
export interface Sandbox extends AsyncDisposable {
  /**
   * What to start so that `command` runs inside. When that ends or is killed, nothing inside outlives it.
   * Start it in a new session, so that it has no terminal. When the worker is root, this gives the writable files to
   * another user: all of them at first, and later only what has been added at the top of a writable folder.
   */
  wrap(command: Command): Promise<Command>;
}

export type OpenSandbox = (rules: SandboxRules) => Promise<Sandbox>;
