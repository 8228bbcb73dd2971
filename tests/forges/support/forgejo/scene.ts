import { Rig } from "../../../support/rig.ts";
import { test } from "../../../support/site.ts";
import { NO_GITHUB } from "../forge.ts";
import { Forgejo } from "./forgejo.ts";

const [SECOND, HOUR] = [1000, 3600_000];

export const rule = (on, flow) => ({ on, run: { kind: "forgejo", flow } });
export const TRIGGERS = [
  rule({ type: "label", any: ["agent"], none: ["wip"] }, "fix"),
  rule({ type: "comment", phrase: "@agent" }, "reply"),
  rule({ type: "pull_request", action: ["label_updated"], any: ["audit"] }, "audit"),
  rule({ type: "pull_request", action: ["opened", "synchronized", "reopened"] }, "review"),
  rule({ type: "pull_request", action: ["closed"] }, "tidy"),
  rule({ type: "issue", action: ["closed"] }, "wrap"),
];

/**
 * A postern that has polled acme/web once and takes its webhooks, and old items to act on. `server` has the
 * simulator's settings, and `before` adds to what was there an hour ago.
 */
export async function startScene({ server, before, triggers = TRIGGERS, env, ...options } = {}) {
  let rig = undefined;
  const start = Date.parse("2027-01-04T09:00:00Z");
  const forgejo = new Forgejo({ now: () => rig?.clock.real() ?? start, ...server });
  const { stranger } = forgejo;
  const old = forgejo.ago(HOUR, () => {
    const repo = forgejo.createRepo("web");
    const items = {
      issue: repo.openIssue({ by: stranger }).item,
      own: repo.openIssue().item,
      pull: repo.openPull().item,
      forked: repo.openPull({ by: stranger, fork: true }).item,
    };
    before?.({ forgejo, repo, ...items });
    return { repo, ...items };
  });
  env = { ...NO_GITHUB, ...forgejo.env, FORGEJO_POLL_REPOS: "acme/web", ...env };
  rig = await Rig.start({ ...options, triggers, env, fetch: forgejo.fetch });
  if (rig.poller) await rig.poll();

  /** Sends each in turn; then five seconds pass. */
  async function deliver(...deliveries) {
    for (const delivery of deliveries) {
      await rig.send(forgejo.signedRequest("http://127.0.0.1/forgejo", delivery));
    }
    rig.clock.advance(5 * SECOND);
  }
  /** One cycle; then five seconds pass. */
  async function poll(wait) {
    const watch = await rig.poll(wait);
    rig.clock.advance(4 * SECOND);
    return watch;
  }
  /** The history, without what matched no rule. */
  const decided = async () => (await rig.outcomes()).filter((outcome) => !outcome.startsWith("ignored"));
  return {
    rig,
    forgejo,
    ...old,
    deliver,
    poll,
    decided,
    [Symbol.asyncDispose]: () => rig[Symbol.asyncDispose](),
  };
}

/**
 * Runs `story` through each door alone, and through both in either order. Its `see` brings the deliveries that
 * it is given, or whatever a poll finds, to the gate.
 */
export function testEachWay(name, options, story) {
  for (const doors of [["webhook"], ["poll"], ["webhook", "poll"], ["poll", "webhook"]]) {
    test(`forgejo: ${name} (${doors.join(", then ")})`, async () => {
      await using scene = await startScene(options);
      async function see(...deliveries) {
        for (const door of doors) await (door === "poll" ? scene.poll() : scene.deliver(...deliveries));
      }
      await story({ ...scene, see, door: doors[0] });
    });
  }
}
