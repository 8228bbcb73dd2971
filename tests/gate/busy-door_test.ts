// A busy door handles deliveries in groups.
import { setImmediate } from "node:timers/promises";
import { Groups } from "../../src/doors/webhook/groups.ts";
import { equal } from "../support/assert.ts";
import { signedRequest } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { SECRET, test, testEachStore } from "../support/site.ts";

/** `send` takes one turn's requests, where a name that begins with "event" waits for others. */
function door() {
  const groups = new Groups();
  const passed = [];
  const handle = groups.byTurn(async (name) => {
    if (name.startsWith("event")) await groups.waitForOthers().then(() => passed.push(name));
    return name;
  });
  return { passed, send: (...names) => Promise.all(names.map((name) => handle(name))) };
}

const many = (count, name) => Array.from({ length: count }, (_, i) => `${name} ${i}`);

/** Runs `work` with timers that never fire, so whatever it awaits has waited for none. */
async function withoutTimers(work) {
  const real = globalThis.setTimeout;
  globalThis.setTimeout = () => real(() => {});
  try {
    await work();
  } finally {
    globalThis.setTimeout = real;
  }
}

test("a quiet door makes nothing wait, even just after a busy turn", () =>
  withoutTimers(async () => {
    const { send, passed } = door();
    await send(...many(40, "check"));
    equal(await send("event 0", "check", "event 1"), ["event 0", "check", "event 1"]);
    equal(passed, many(2, "event"));
  }));

test("at a busy door an event waits until its group is full, and none overtakes it", () =>
  withoutTimers(async () => {
    const { send, passed } = door();
    const [first, second, ...rest] = many(20, "event");
    const answers = [send(first, ...many(20, "check"))];
    await setImmediate();
    answers.push(send(second));
    await setImmediate();
    equal(passed, []);
    await Promise.all([...answers, send(...rest)]);
    equal(passed, many(20, "event"));
  }));

test("an event goes on although its group never fills", async () => {
  const { send, passed } = door();
  await send("event", ...many(20, "check"));
  equal(passed, ["event"]);
});

testEachStore(
  "in a burst each delivery gets its own answer, and an item's jobs keep their order",
  async (store) => {
    await using rig = await Rig.start({ store });
    const { item } = rig.repo.openIssue();
    const request = (delivery, secret = SECRET) => signedRequest("http://127.0.0.1/", delivery, { secret });
    const bodies = many(5, "@agent do step");
    const burst = bodies.flatMap((body) => [
      request(item.comment(body)),
      request(item.comment("@agent forged"), "another secret"),
      ...many(4, "guid").map((guid) => request({ event: "check_run", guid, payload: {} })),
    ]);
    const answers = await Promise.all(burst.map((one) => rig.service.door.fetch(one)));
    equal(answers.map(({ status }) => status), bodies.flatMap(() => [202, 401, 200, 200, 200, 200]));
    await rig.intake.scheduler.idle();
    equal((await rig.jobs()).map(({ trigger }) => trigger.comment.body), bodies);
  },
);
