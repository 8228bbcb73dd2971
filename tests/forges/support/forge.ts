import { findingsOn } from "../../setup/desk.ts";
import { Rig } from "../../support/rig.ts";

export const NO_GITHUB = { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined };

export const json = (body, status = 200, headers = {}) => Response.json(body, { status, headers });

/** What the simulated forges share. Each has `name`, `env`, `answer(url, headers, init)` and `sign(delivery)`. */
export class SimulatedForge {
  /** The path of every API request. */
  asked = [];
  /** Answers in the forge's place when it returns something. */
  interfere = () => {};

  constructor(url = "http://127.0.0.1:1") {
    this.url = url;
  }

  now = () => this.rig?.clock.real() ?? Date.now();

  fetch = async (input, init) => {
    const { url: address, headers } = new Request(input, init);
    const url = new URL(address);
    this.asked.push(url.pathname);
    return await this.interfere(url) ?? this.answer(url, headers, init);
  };

  rule(on, flow, run = {}) {
    return { on, run: { kind: this.name, flow, ...run } };
  }

  /** A postern in this process that knows only this forge. */
  async start({ triggers = this.triggers, env, ...options } = {}) {
    env = { ...NO_GITHUB, ...this.env, ...env };
    return this.rig = await Rig.start({ ...options, triggers, env, fetch: this.fetch });
  }

  /** `headers` go over the right ones, and `undefined` removes one. */
  request(delivery, { headers, port = 1, body = JSON.stringify(delivery.payload) } = {}) {
    const all = Object.entries({
      "content-type": "application/json",
      ...this.sign(delivery, body),
      ...headers,
    });
    return new Request(`http://127.0.0.1:${port}/${this.name}`, {
      method: "POST",
      headers: all.filter(([, value]) => value !== undefined),
      body,
    });
  }

  /** Resolves to the status, with the error or the reason if there is one. */
  async deliver(delivery, options) {
    const response = await this.rig.send(this.request(delivery, options));
    const { error, reason } = await response.json();
    return [response.status, error ?? reason].filter(Boolean).join(" ");
  }

  /** Delivers each in turn, five seconds apart. Functions are called when their turn comes. */
  async play(...steps) {
    for (const step of steps) {
      await this.deliver(typeof step === "function" ? step() : step);
      this.rig.clock.advance(5000);
    }
  }

  /** What `postern doctor` would list, but for the checks that pass and the advice to poll. */
  async problems(settings) {
    const findings = await findingsOn(this.rig, settings);
    return findings.filter(({ fix, message }) => fix && !/is polled/.test(message)).map((
      { level, message },
    ) => `${level}: ${message}`);
  }
}
