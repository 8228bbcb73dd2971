import { GitHub, loadSchema } from "./github/mod.ts";
import { Valkey } from "./valkey.ts";

export const SECRET = "a-webhook-secret-for-tests";
export const STORES = ["embedded", "valkey"];

export const rule = (on, flow, run = {}) => ({ on, run: { kind: "github", flow, ...run } });
export const TRIGGERS = [
  rule({ type: "label", any: ["agent"] }, "fix"),
  rule({ type: "comment", phrase: "@agent" }, "reply"),
  rule({ type: "pull_request", action: ["labeled"], any: ["agent"] }, "audit"),
  rule({ type: "pull_request", action: ["opened", "synchronize", "reopened"] }, "review"),
  rule({ type: "pull_request", action: ["review_submitted"] }, "address"),
];

/** Sockets and timers of Valkey clients and child processes outlive a test by a moment. */
export const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });

export function testEachStore(name, fn) {
  for (const store of STORES) test(`${name} (${store})`, () => fn(store));
}

/** Where a postern runs: a folder with rules, a store, settings, and a simulated GitHub that has acme/web. */
export class Site {
  dir = Deno.makeTempDirSync({ prefix: "postern-" });
  queueFile = `${this.dir}/.postern/webhook-queue.jsonl`;

  /** A setting in `env` that is `undefined` is left out. */
  async prepare(
    { store = "embedded", triggers = TRIGGERS, env = {}, github = {}, valkey = [], listen = false },
  ) {
    this.github = new GitHub(github);
    if (listen) {
      // Loading it on the first query would stall an answer, and postern plans its requests by how long they take.
      await loadSchema();
      this.github.listen();
    }
    this.repo = this.github.createRepo("web");
    if (store === "valkey") this.valkey = await Valkey.start(...valkey);
    this.setTriggers(triggers);
    const { app } = this.github;
    this.env = {
      GITHUB_API_URL: this.github.url,
      ...github.app
        ? {
          GITHUB_APP_ID: String(app.id),
          GITHUB_APP_INSTALLATION_ID: String(app.installation.id),
          GITHUB_APP_PRIVATE_KEY: app.privateKey,
        }
        : { GITHUB_PAT: this.github.token, POLL_REPOS: "acme/web" },
      WEBHOOK_SECRET: SECRET,
      VALKEY_URL: this.valkey?.url,
      ...env,
    };
  }

  setTriggers(triggers) {
    Deno.writeTextFileSync(`${this.dir}/triggers.json`, JSON.stringify({ triggers }));
  }

  async jobs() {
    if (this.valkey) return await this.valkey.jobs();
    const text = await Deno.readTextFile(this.queueFile).catch(() => "");
    return text.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  }

  /** The jobs as `flow#number`, sorted. */
  async queued() {
    return (await this.jobs()).map((job) => `${job.flow}#${job.target.number}`).sort();
  }

  async [Symbol.asyncDispose]() {
    await this.valkey?.[Symbol.asyncDispose]();
    await this.github.close();
    await Deno.remove(this.dir, { recursive: true });
  }
}
