import { READ_LAG } from "../../src/forges/forge.ts";
import type { Summary } from "../../src/forges/polling/watch.ts";
import { MINUTE, SECOND, systemClock } from "../../src/system/clock.ts";
import { startStage } from "../../tests/contract/face.ts";
import { type Delivery, faults } from "../../tests/support/github/mod.ts";
import { Consumer } from "./consumer.ts";
import { Fleet } from "./fleet.ts";
import { Pauser } from "./pauser.ts";
import { pick, REPOS, RULES, Script, type Verdict } from "./script.ts";

const CHANCE = { apiError: 0.05, dropped: 0.1, doubled: 0.15 };
const COMMANDS = { embedded: ["run", "serve"], valkey: ["run", "run", "serve"] };
/** Each round has one kill, at a random moment among its events. */
const ROUND = SECOND;
const BURST = 5;
const ROUNDS_PER_VALKEY_KILL = 10;
const LONGEST_CATCH_UP = 15 * MINUTE;
/** A label that was taken back at once is looked for again until reads can no longer lag. */
const LONGEST_SETTLING = READ_LAG + MINUTE;

export type StoreKind = keyof typeof COMMANDS;
export interface Trial {
  forge: string;
  store: StoreKind;
  events: number;
  kills: number;
}
export interface Outcome extends Verdict {
  counts: Record<string, number>;
}

const { sleep } = systemClock;

export async function trial({ forge, store, events, kills }: Trial): Promise<Outcome> {
  const started = Date.now();
  const say = (news: string): void => console.error(`${forge}, ${store}: ${news}`);
  await using stage = await startStage([forge], {
    store,
    rules: RULES,
    repos: REPOS,
    env: { POLL_INTERVAL_SECONDS: "30" },
    valkey: ["--appendonly", "yes", "--appendfsync", "always"],
    server: { [forge]: { log: false, limits: { core: Infinity, graphql: Infinity, secondary: false } } },
  });
  const [face] = stage.faces;
  const script = new Script(face.server, events);
  await stage.arm();

  const counts = {
    "API errors": 0,
    "webhooks dropped": 0,
    "webhooks doubled": 0,
    "webhooks failed": 0,
    "Valkey kills": 0,
  };
  face.server.intercept = () => {
    if (Math.random() >= CHANCE.apiError) return;
    counts["API errors"]++;
    return faults.serverError(pick([500, 502, 503]));
  };
  using consumer = new Consumer(stage.queueFile);
  const fleet = new Fleet(stage, COMMANDS[store]);
  const pauser = stage.valkey && new Pauser(stage.valkey.port);
  const sending: Promise<void>[] = [];
  const send = async (delivery: Delivery, delay: number): Promise<void> => {
    await sleep(delay);
    const status = await face.post(delivery, pick(fleet.instances).port).catch(() => 0);
    if (status !== 200 && status !== 202) counts["webhooks failed"]++;
  };

  const announce = (acts: Delivery[]): void => acts.flatMap<Delivery>(face.deliveriesOf).forEach(deliver);

  function deliver(delivery: Delivery): void {
    if (Math.random() < CHANCE.dropped) return void counts["webhooks dropped"]++;
    sending.push(send(delivery, 0));
    if (Math.random() >= CHANCE.doubled) return;
    counts["webhooks doubled"]++;
    // A second hook's copy has a GUID of its own.
    const guid = pick([delivery.guid, crypto.randomUUID()]);
    sending.push(send({ ...delivery, guid }, pick([0, Math.random() * 20 * SECOND])));
  }

  async function killValkey(): Promise<void> {
    await stage.valkey.kill();
    counts["Valkey kills"]++;
    await stage.valkey.resume();
  }

  for (let round = 1; round <= kills; round++) {
    await fleet.ready();
    const someTime = (): Promise<void> => sleep(Math.random() * ROUND);
    const work = [someTime().then(() => fleet.killAndRestart(pick(fleet.instances)))];
    if (stage.valkey && round % ROUNDS_PER_VALKEY_KILL === 0) work.push(someTime().then(killValkey));
    for (let left = Math.ceil(events * round / kills) - script.events; left > 0; left -= BURST) {
      work.push(
        someTime().then(() => announce(Array.from({ length: Math.min(BURST, left) }, () => script.next()))),
      );
    }
    work.push(someTime().then(() => announce(script.withdraw())));
    await Promise.all(work);
    if (round % 10 === 0) say(`${script.events} events, ${fleet.kills} kills`);
  }
  await Promise.all(sending);
  await pauser?.stop();

  // The kills are over and the API errors are not. The survivors must catch up unaided.
  const judge = async (): Promise<Verdict> =>
    stage.valkey ? script.judge(await stage.jobs(), false) : script.judge(consumer.drain(), true);
  for (const end = Date.now() + LONGEST_CATCH_UP; Date.now() < end; await sleep(5 * SECOND)) {
    const { faults: { lost, "not withdrawn": toGo } } = await judge();
    if (!lost.length && !toGo.length) break;
    say(`${lost.length} jobs to come, ${toGo.length} to go`);
  }
  await fleet.stop();
  // Whatever still waits is settled too, in case that doubles a job or lets a stranger in.
  face.server.intercept = undefined;
  const cycle = async (): Promise<Summary> =>
    await (await stage.run(["poll", "--once"], { env: { POSTERN_FEEDBACK: "off" } })).logged("poll_cycle");
  let last = await cycle();
  for (const end = Date.now() + LONGEST_SETTLING; last.waiting && Date.now() < end; last = await cycle()) {
    say(`${last.waiting} events to settle`);
    await sleep(15 * SECOND);
  }
  const verdict = await judge();
  return {
    ...verdict,
    faults: { ...verdict.faults, crashes: fleet.crashes },
    counts: {
      "events": script.events,
      "taken back": script.withdrawals,
      "kill -9": fleet.kills,
      "API requests": face.server.traffic.total,
      ...counts,
      "queue pauses": pauser?.pauses ?? 0,
      "still waiting": last.waiting,
      "held": last.held,
      "seconds": Math.round((Date.now() - started) / SECOND),
    },
  };
}
