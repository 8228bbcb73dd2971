// After a story, somebody asks why about each item and does as the answer says. That must lead to a job.
import { retry } from "../../src/jobs/control.ts";
import { unsettled } from "../../src/reports/unsettled.ts";
import { parseSubject } from "../../src/reports/subject.ts";
import { why } from "../../src/reports/why.ts";
import { MINUTE } from "./model/past.ts";
import { writes } from "./people.ts";

/** A request may be held for one reason after another, and each answer then gives the next step. */
const MOST_STEPS = 4;
const WAITS = [MINUTE, 6 * MINUTE, 31 * MINUTE];

export async function followAdvice(run) {
  for (const item of run.story.items.filter(({ deleted }) => !deleted)) {
    const fault = await follow(run, item);
    if (fault) run.faults.push(`bad advice: on ${nameOf(run, item)}, ${fault}`);
  }
}

const nameOf = ({ setup }, { repo, isPull, number }, name = repo.names.at(-1)) =>
  `${name}${isPull && setup.forge === "gitlab" ? "!" : "#"}${number}`;

async function follow(run, item) {
  const ask = async () => {
    await run.scheduler.finish(run.instance(0).report());
    let answer;
    for (const name of item.repo.names.toReversed()) {
      answer = await why(run.store, parseSubject(nameOf(run, item, name)), run.clock.now() + run.clockError);
      if (!answer.notes.some(({ text }) => text.includes("ask by its former name"))) break;
    }
    return answer;
  };
  const waiting = ({ jobRecords }) =>
    jobRecords.filter(({ state }) => state === "waiting").map(({ id }) => id);
  let answer = await ask();
  const before = waiting(answer);
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    // Nothing takes the jobs here, so where one waits the last line is about that, and the request has its own step.
    const advice = [answer.advice, answer.events.at(-1)?.advice].find((text) => stepIn(text ?? ""));
    if (!advice) {
      const isExcused = before.length || (item.isPull && /add such a rule/.test(answer.advice));
      return isExcused && !steps ? undefined : `there is no step to take in: ${answer.advice}`;
    }
    run.trace(() => `why ${nameOf(run, item)} says: ${advice}`);
    run.count("steps followed");
    const takenAt = run.clock.now() + run.clockError;
    await stepIn(advice)(run, item, advice);
    for (const wait of WAITS) {
      await letPass(run, wait);
      answer = await ask();
      // Another job may do the work already, such as that of a newer push.
      const isServed = answer.events.map(({ steps }) => steps.at(-1)).some(({ at, outcome, reason }) =>
        at >= takenAt && (outcome === "coalesced" || reason === "newer-push")
      );
      if (isServed || waiting(answer).some((id) => !before.includes(id))) return undefined;
    }
    // A release decides the request anew, which may show that it was taken back.
    const goesOn = answer.events.some(({ release }) => release) || /postern release/.test(advice);
    if (!goesOn) return `no job came of: ${advice}`;
  }
  return `${MOST_STEPS} steps led to no job`;
}

async function letPass(run, wait) {
  const instance = run.instance(0);
  await run.scheduler.run();
  run.clock.advance(wait);
  instance.keepUp();
  if (instance.mayPoll) instance.poll();
  await run.scheduler.run();
}

/** Has a person whom `advice` allows do each of `acts` in turn. */
async function onForge(run, advice, ...acts) {
  const { people } = run.story;
  const person = /on\.actors/.test(advice) ? people.listedWriter : people.invitees.find(writes);
  for (const act of acts) {
    run.clock.advance(MINUTE);
    const deliveries = run.face.deliveriesOf(act({ by: person.account }));
    for (const delivery of run.setup.hooks ? deliveries : []) run.instance(0).receive(delivery);
    await run.scheduler.run();
  }
}

const quotedIn = (text = "") => [...text.matchAll(/“(.+?)”/g)].map(([, words]) => words);

/** The steps that lead to a job, by the words that a person would go by. */
const STEPS = [
  [/postern release (\S+?),/, async (run, _item, _advice, delivery) => {
    const [row] = await unsettled(run.store, await run.store.keys("held"), { subject: { id: delivery } });
    await run.scheduler.finish(run.instance(0).parts.intake.inbox.release(row));
  }],
  [/postern retry (\S+)$/, async (run, _item, _advice, id) => {
    const { store, intake: { journal }, system: { clock } } = run.instance(0).parts;
    await run.scheduler.finish(retry({ store, journal, clock }, id));
  }],
  [
    /write a new comment that begins with “(.+?)”/,
    (run, { source }, advice, phrase) =>
      onForge(run, advice, (who) => source.comment(`${phrase} as advised`, who)),
  ],
  [/submit a review that begins with “(.+?)”/, (run, { source }, advice, phrase) => {
    const line = { body: `${phrase} as advised`, path: "src/app.ts", line: 1 };
    const review = run.can("reviewWithVerdict")
      ? { state: "commented", body: line.body }
      : { state: "notes", comments: [line] };
    return onForge(run, advice, (who) => source.review({ ...who, ...review }));
  }],
  [/add the labels? (.+?), after/, (run, { source }, advice, names) => {
    const labels = quotedIn(names);
    const unwanted = [...labels, ...quotedIn(/does not have (.*)/.exec(advice)?.[1])];
    return onForge(
      run,
      advice,
      ...unwanted.filter((label) => source.hasLabel(label)).map((label) => (who) =>
        source.unlabel(label, who)
      ),
      ...labels.map((label) => (who) => source.label(label, who)),
    );
  }],
];

function stepIn(text) {
  const [pattern, take] = STEPS.find(([pattern]) => pattern.test(text)) ?? [];
  return take && ((...args) => take(...args, pattern.exec(text)[1]));
}
