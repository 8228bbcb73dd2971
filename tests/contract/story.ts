// A story is told on every forge: through each door alone, and through both in either order.
import { HOUR, MINUTE, SECOND } from "../../src/system/clock.ts";
import { equal, ok } from "../support/assert.ts";
import { test } from "../support/site.ts";
import { startRig } from "./face.ts";
import { FORGE_NAMES, FORGES } from "./forges.ts";

const EVERY_WAY = [["webhook"], ["poll"], ["webhook", "poll"], ["poll", "webhook"]];
/** For a story that a webhook alone cannot tell. */
export const WITH_POLLING = EVERY_WAY.filter((doors) => doors.includes("poll"));
/** For a story in which postern reads the forge before any webhook comes. */
export const POLL_FIRST = EVERY_WAY.filter(([first]) => first === "poll");

export const LABEL = [{ type: "label", any: ["agent"] }, "fix"];
export const PHRASE = [{ type: "comment", phrase: "@agent" }, "reply"];
export const PULL_LABEL = [{ type: "pull_request", action: ["labeled"], any: ["agent"] }, "audit"];

/** What a look takes, whichever doors it uses, so that every way sees the same times. */
const LOOK = 10 * SECOND;

/** Jobs as `flow title`, sorted. Numbers would not do, as GitLab counts issues and merge requests apart. */
export const named = (jobs) =>
  jobs.map(({ flow, target }) => `${flow} ${target.title.replace(/^(WIP|Draft): /, "")}`).sort();

/**
 * `tell` gets a scene. In the end postern is restarted and sees everything once more. Then the queue must hold
 * `jobs`, and they must be the same, field for field, whichever way they came. A story
 * without `jobs` makes its own checks.
 *
 * - `rules`, `repos` and `env` are as for `startRig`, and `before` adds to what was there an hour ago.
 * - `where` maps something that a forge `lacks` to the jobs that it gives instead, and `needs` is something
 *   without which the story cannot happen.
 * - `check` gets the jobs and the scene.
 */
export function story(name, { jobs: usual, where = {}, needs, ways = EVERY_WAY, check, ...options }, tell) {
  for (const forge of FORGE_NAMES.filter((forge) => !(needs in FORGES[forge].lacks))) {
    const lack = Object.keys(where).find((what) => what in FORGES[forge].lacks);
    test(`${forge}: ${name}${lack ? ` (but ${FORGES[forge].lacks[lack]})` : ""}`, async () => {
      let first;
      for (const doors of ways) {
        // One way is on the other store, which must give the same jobs too.
        const store = doors === ways.at(-1) ? "valkey" : "embedded";
        await using scene = await startScene(forge, doors, { store, ...options });
        try {
          await tell(scene);
          if (!usual) continue;
          await scene.seeAllAgain();
          const jobs = (await scene.rig.jobs()).sort((a, b) => a.id.localeCompare(b.id));
          equal(named(jobs), (lack ? where[lack] : usual).toSorted());
          await check?.(jobs, scene);
          for (const job of jobs) delete job.trigger.deliveryId;
          equal(jobs, first ??= jobs);
        } catch (cause) {
          const outcomes = (await scene.rig.outcomes()).join(" ");
          throw new Error(`by ${doors.join(", then ")} on ${store}: ${outcomes}`, { cause });
        }
      }
    });
  }
}

/** A postern that has started, with four old items that are titled as they are named here. */
async function startScene(forge, doors, { rules = [LABEL, PHRASE, PULL_LABEL], before, ...options }) {
  const rig = await startRig(forge, { rules, server: { random: seeded() }, ...options });
  const { face, face: { server }, clock } = rig;
  const { writer, otherWriter, stranger, triager, agent } = server;
  const seen = [];
  const scene = { rig, face, server, clock, doors, writer, otherWriter, stranger, triager, agent };

  server.ago(HOUR, () => {
    const repo = scene.repo = server.createRepo("acme/web");
    scene.issue = repo.openIssue({ title: "issue", by: stranger }).item;
    scene.own = repo.openIssue({ title: "own" }).item;
    scene.pull = repo.openPull({ title: "pull" }).item;
    scene.forked = repo.openPull({ title: "forked", by: stranger, fork: true }).item;
    // GitLab names a fork only to those who can see it.
    repo.fork(stranger).grant(agent, "read");
    before?.(scene);
  });

  const signIn = () => rig.service.identify(new AbortController().signal);

  async function deliver(...acts) {
    for (const delivery of acts.flatMap(face.deliveriesOf)) {
      const { status } = await rig.send(face.request(delivery));
      ok(status === 200 || status === 202, `${delivery.event} was answered with ${status}`);
    }
  }

  /** Lets postern learn of `acts` through this way's doors. */
  async function see(...acts) {
    const end = clock.real() + LOOK;
    seen.push(...acts);
    clock.advance(SECOND);
    for (const door of doors) await (door === "poll" ? rig.poll() : deliver(...acts));
    await rig.retry(end - SECOND - clock.real());
    clock.advance(SECOND);
  }

  async function restart() {
    await rig.restart();
    await signIn();
  }

  async function seeAllAgain() {
    await restart();
    clock.advance(15 * MINUTE);
    await see(...seen.splice(0));
  }

  await signIn();
  await see();
  return Object.assign(scene, {
    see,
    seeAllAgain,
    restart,
    queued: async () => named(await rig.jobs()),
    [Symbol.asyncDispose]: () => rig[Symbol.asyncDispose](),
  });
}

/** Gives the same commits in every way. */
function seeded(state = 1) {
  return () => (state = state * 48271 % 2147483647) / 2147483647;
}
