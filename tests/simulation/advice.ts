// After a story, somebody asks why about each item and does as the answer says. That must lead to a job.
import { retry } from "../../src/jobs/control.ts";
import { unsettled } from "../../src/reports/unsettled.ts";
import { parseSubject } from "../../src/reports/subject.ts";
import { why } from "../../src/reports/why.ts";
import { hasName } from "../../src/system/text.ts";
import { mayBeRequested, requestByHand } from "./by-hand.ts";
import { HOUR, MINUTE } from "./model/past.ts";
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

const describe = ({ summary, events, notes, advice }) =>
  [
    `why: ${summary}`,
    ...events.map(({ deed, steps }) => `${deed}: ${steps.map((step) => step.reason ?? step.outcome)}`),
    ...notes.map(({ text }) => text),
    advice,
  ].join("\n    ");

async function follow(run, item) {
  const ask = async () => {
    await run.scheduler.finish(run.instance(0).report());
    let answer;
    for (const name of item.repo.names.toReversed()) {
      answer = await why(run.store, parseSubject(nameOf(run, item, name)), run.clock.now() + run.clockError);
      if (!answer.notes.some(({ text }) => text.includes("ask by its former name"))) break;
    }
    run.trace(() => describe(answer));
    return answer;
  };
  const waiting = ({ jobRecords }) =>
    jobRecords.filter(({ state }) => state === "waiting").map(({ id }) => id);
  let answer = await ask();
  const before = waiting(answer);
  // Each held request needs a release of its own, which may rightly end it, as when its author has lost access.
  const mostSteps = MOST_STEPS + answer.events.filter(({ release }) => release).length;
  let released;
  for (let steps = 0; steps < mostSteps; steps++) {
    // Nothing takes the jobs here, so where one waits the last line is about that, and the request has its own step.
    const request = answer.events.findLast(({ delivery }) => !released || delivery === released);
    const [last, own] = [answer.advice, request?.advice ?? ""].map((text) => partFor(item, text));
    const advice = [last, own].find(stepIn);
    // A merged pull request cannot be reopened, as whoever reads that step knows.
    if (item.merged && /reopen it/.test(advice)) return undefined;
    if (!advice) {
      // Some seeds have no rule that a person could use on a pull request.
      if (item.isPull && [last, own].some((text) => /add such a rule/.test(text))) return undefined;
      // After its release an event rightly has no step if it asked for nothing, or a later one's job does its work.
      const isServed = before.length && (!steps || (released && !own));
      return isServed ? undefined : `there is no step to take in: ${answer.advice}`;
    }
    released = /postern release ([^\s,]+)/.exec(advice)?.[1];
    run.trace(() => `why ${nameOf(run, item)} says: ${advice}`);
    run.count("steps followed");
    const takenAt = run.clock.now() + run.clockError;
    const [, offered] = /postern request '?([^\s']+)'?$/.exec(advice) ?? [];
    if (offered && mayBeRequested(run, item) && run.dice.chance(0.7)) {
      const error = await requestByHand(run, offered);
      if (error) return `postern request ${offered} says: ${error}`;
    } else await stepIn(advice)(run, item, advice);
    // As in the story, a review that moves nothing on its pull request waits for polling's deep sweep.
    for (const wait of [...WAITS, ...run.setup.quirks.reviewsKeepUpdatedAt ? [6 * HOUR] : []]) {
      await letPass(run, wait);
      answer = await ask();
      // Another job may do the work already, such as that of a newer push.
      const isServed = answer.events.map(({ steps }) => steps.at(-1)).some(({ at, outcome, reason }) =>
        at >= takenAt && (outcome === "coalesced" || reason === "newer-push")
      );
      if (isServed || waiting(answer).some((id) => !before.includes(id))) return undefined;
    }
    // A release decides the request anew, which may show that it was taken back. A mended door only lets requests in.
    const goesOn = answer.events.some(({ release }) => release) ||
      /postern release \S+,|redeliver/.test(advice);
    if (!goesOn) return `no job came of: ${advice}`;
  }
  return `${mostSteps} steps led to no job`;
}

/** Whoever asks knows what type of item it is, though postern may not. */
function partFor({ isPull }, advice) {
  const [, lead, onIssue, onPull] =
    /(.*)If it is an issue: (.*) If it is a pull request: (.*)/.exec(advice) ?? [];
  return onIssue ? lead + (isPull ? onPull : onIssue) : advice;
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

async function onHeld(run, verb, delivery) {
  const [row] = await unsettled(run.store, await run.store.keys("held"), { subject: { id: delivery } });
  await run.scheduler.finish(run.instance(0).parts.intake.inbox[verb](row));
}

const quotedIn = (text = "") => [...text.matchAll(/“(.+?)”/g)].map(([, words]) => words);

/** The steps that lead to a job, by the words that a person would go by. */
const STEPS = [
  [/postern release (\S+?),/, (run, _item, _advice, delivery) => onHeld(run, "release", delivery)],
  [/postern release (\S+) --discard\. For a job/, async (run, item, advice, delivery) => {
    await onHeld(run, "discard", delivery);
    const [, rest] = advice.split("--discard.");
    await stepIn(rest)(run, item, rest);
  }],
  [/Set the clocks .* right, then redeliver/, (run) => {
    run.clockError = 0;
    const { deliveries } = run.story.acts.findLast(({ deliveries }) => deliveries.length);
    return run.scheduler.finish(run.instance(0).receive(deliveries[0]));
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
    const reopening = source.state.open ? [] : [(who) => source.reopen(who)];
    return onForge(run, advice, ...reopening, (who) => source.review({ ...who, ...review }));
  }],
  [/add the labels? (.+?), after/, (run, { source }, advice, names) => {
    const labels = quotedIn(names);
    const unwanted = [...labels, ...quotedIn(/does not have (.*)/.exec(advice)?.[1])];
    // For postern, as for a person, “docs” is the rule's “Docs”, though GitLab can have both.
    const there = source.state.labels.map((label) => label.name ?? label);
    return onForge(
      run,
      advice,
      ...there.filter((label) => hasName(unwanted, label)).map((label) => (who) =>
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
