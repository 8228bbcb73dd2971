import { freePort, isListening } from "../../tests/support/ports.ts";
import { until } from "../../tests/support/wait.ts";

const PASSWORD = "only-on-loopback-1";
const NOBODY = 65534;
/** An emulated Gitea on a busy machine is slow to start. */
const LONGEST_START = 5 * 60_000;

const config = (dir: string, port: number): string => `
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
[oauth2]
; The default makes an RSA key, which takes an emulator a minute.
JWT_SIGNING_ALGORITHM = HS256
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;

/** Calls the API as one user, and throws on any error. */
export type Client = <T = { id: number }>(method: string, path: string, body?: object) => Promise<T>;

/** Opens a page, or sends its form. */
export type Browser = (path: string, form?: Record<string, string>) => Promise<void>;

export interface User {
  id: number;
  token: string;
  call: Client;
}

/** A real Gitea on loopback, in a folder of its own that goes when it stops. */
export class Gitea {
  readonly url: string;
  #program: string;
  #port: number = freePort();
  #dir = Deno.makeTempDirSync({ prefix: "postern-gitea-" });
  // Gitea does not run as root.
  #account = Deno.uid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  #server?: Deno.ChildProcess;

  constructor(program: string) {
    this.#program = program;
    this.url = `http://127.0.0.1:${this.#port}`;
  }

  async start(): Promise<void> {
    const file = `${this.#dir}/app.ini`;
    Deno.writeTextFileSync(file, config(this.#dir, this.#port));
    if (this.#account) { for (const path of [this.#dir, file]) Deno.chownSync(path, NOBODY, NOBODY); }
    const admin = `--admin --username root --password ${PASSWORD} --email root@example.com`;
    for (const command of ["migrate", `admin user create ${admin} --must-change-password=false`]) {
      if (!(await this.#spawn(command).status).success) throw new Error(`gitea ${command} failed`);
    }
    this.#server = this.#spawn("web");
    await until(() => isListening(this.#port), "Gitea to listen", LONGEST_START);
  }

  /** A new user, and a token of theirs. */
  async addUser(username: string, scopes: string[]): Promise<User> {
    const withPassword = (user: string): Client => this.#client(`Basic ${btoa(`${user}:${PASSWORD}`)}`);
    const account = {
      username,
      email: `${username}@example.com`,
      password: PASSWORD,
      must_change_password: false,
    };
    const { id } = await withPassword("root")("POST", "/admin/users", account);
    const path = `/users/${username}/tokens`;
    const { sha1: token } = await withPassword(username)<{ sha1: string }>("POST", path, {
      name: "test",
      scopes,
    });
    return { id, token, call: this.#client(`token ${token}`) };
  }

  /** Signs in as a browser does, for what the API has no route for. */
  async browse(username: string): Promise<Browser> {
    const cookies = new Map<string, string>();
    const visit: Browser = async (path, form) => {
      const response = await fetch(this.url + path, {
        ...form &&
          { method: "POST", body: new URLSearchParams({ ...form, _csrf: cookies.get("_csrf") ?? "" }) },
        headers: { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") },
        redirect: "manual",
      });
      await response.body?.cancel();
      if (response.status >= 400) throw new Error(`${path} answered ${response.status}`);
      for (const cookie of response.headers.getSetCookie()) {
        const [, name, value] = /^([^=]+)=([^;]*)/.exec(cookie) ?? [];
        cookies.set(name, value);
      }
    };
    await visit("/user/login", { user_name: username, password: PASSWORD });
    return visit;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // Its data goes anyway, and an emulated one may never finish shutting down.
    this.#server?.kill("SIGKILL");
    await this.#server?.status;
    await Deno.remove(this.#dir, { recursive: true });
  }

  #client(authorization: string): Client {
    return async (method, path, body) => {
      const headers = { authorization, "content-type": "application/json" };
      const response = await fetch(`${this.url}/api/v1${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path} answered ${response.status} ${text}`);
      return JSON.parse(text || "null");
    };
  }

  #spawn(command: string): Deno.ChildProcess {
    return new Deno.Command(this.#program, {
      args: ["--config", `${this.#dir}/app.ini`, ...command.split(" ")],
      cwd: this.#dir,
      env: { PATH: Deno.env.get("PATH") ?? "", HOME: this.#dir, USER: "gitea" },
      clearEnv: true,
      stdin: "null",
      stdout: "null",
      ...this.#account,
    }).spawn();
  }
}
