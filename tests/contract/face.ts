import { TestClock } from "../support/clock.ts";
import { Rig } from "../support/rig.ts";
import { Stage } from "../support/stage.ts";
import { FORGES } from "./forges.ts";

/** Takes away the GitHub that every site has. */
const NO_FORGE = { GITHUB_PAT: undefined, POLL_REPOS: undefined, WEBHOOK_SECRET: undefined };

/**
 * One face for the simulated GitHub, GitLab and Forgejo. People (`server.writer`, `server.stranger`) and acts
 * (`repo.openIssue()`, `item.label()`) are the simulator's own, and have the same names on all three.
 */
export class Face {
  #forge;

  /** `options` are the simulator's, such as `now`, `random` and `log`. */
  constructor(name, options = {}) {
    this.name = name;
    this.#forge = FORGES[name];
    this.lacks = this.#forge.lacks;
    this.server = new this.#forge.Server(options);
  }

  /** The settings of a postern that polls `repos` and takes webhooks. On loopback, `server.listen()` first. */
  settings({ repos = ["acme/web"], webhook = true } = {}) {
    const forge = this.#forge;
    return {
      ...forge.api(this.server),
      ...webhook && forge.webhook(this.server),
      [forge.reposSetting]: repos.join() || undefined,
    };
  }

  /** Takes a rule in GitHub's words, and gives it in this forge's. */
  rule(on, flow, run = {}) {
    const action = on.action?.map((word) => this.#forge.words[word] ?? word);
    return {
      on: { ...on, ...action && { action: [...new Set(action)] } },
      run: { kind: this.name, flow, ...run },
    };
  }

  /** Every webhook that one act causes, such as an opening and its labels, or a review and its line comments. */
  deliveriesOf(act) {
    const { deliveries = [act], labeled = [], assigned = [], lineComments = [], more = [] } = act;
    return [...deliveries, ...labeled, ...assigned, ...lineComments, ...more];
  }

  /** One delivery, signed, for `rig.send` or, with a postern's port, for `fetch`. */
  request(delivery, port = 1) {
    return this.#forge.sign(this.server, `http://127.0.0.1:${port}${this.#forge.route}`, delivery);
  }

  /** Sends one delivery to a postern on loopback. Resolves to the status. */
  async post(delivery, port) {
    const response = await fetch(this.request(delivery, port));
    await response.arrayBuffer();
    return response.status;
  }

  /** On an item or a comment, such as `["eyes"]`. */
  reactionsOn(thing) {
    return this.#forge.reactions(thing);
  }
}

/** A postern in this process that knows one forge. `rules` are `[on, flow, run]`, in GitHub's words. */
export async function startRig(name, { rules, repos, env, server, ...options }) {
  let clock = new TestClock();
  const face = new Face(name, { now: () => clock.real(), ...server });
  const rig = await Rig.start({
    ...options,
    triggers: rules.map((rule) => face.rule(...rule)),
    env: { ...NO_FORGE, ...face.settings({ repos }), ...env },
    fetch: face.server.fetch,
  });
  clock = rig.clock;
  return Object.assign(rig, { face });
}

/** A stage with each of the forges `names` on loopback, in `faces`, and the same rules on all. */
export async function startStage(names, { rules, repos, env, server, ...options }) {
  const faces = names.map((name) => new Face(name, server?.[name]));
  for (const face of faces) face.server.listen();
  const stage = await Stage.start({
    ...options,
    triggers: faces.flatMap((face) => rules.map((rule) => face.rule(...rule))),
    env: Object.assign({ ...NO_FORGE }, ...faces.map((face) => face.settings({ repos })), env),
  });
  const dispose = stage[Symbol.asyncDispose].bind(stage);
  return Object.assign(stage, {
    faces,
    async [Symbol.asyncDispose]() {
      await dispose();
      await Promise.all(faces.map(({ server }) => server.close()));
    },
  });
}
