import { MINUTE } from "./model/past.ts";

/** Gives postern its chances, by webhook and by polling, and notes on each act when it had them. */
export class Traffic {
  #run;
  #inTransit = [];
  #unpolled = [];
  #cycles = 0;

  constructor(run) {
    this.#run = run;
  }

  /** The forge may drop each of an act's webhooks, delay it, or send it twice. */
  post(act) {
    const run = this.#run;
    this.#unpolled.push(act);
    act.duringCycle = this.#cycles > 0;
    // Polling lists open pull requests, so a reopen shows it what it could not see before.
    if (act.kind === "reopened") { for (const earlier of act.item.acts) earlier.lastChance = undefined; }
    // An edit shows it the comment again.
    if (act.of) act.of.lastChance = undefined;
    for (const delivery of run.setup.hooks ? act.deliveries : []) {
      if (run.strikes("drop")) continue;
      for (let copies = run.strikes("double") ? 2 : 1; copies > 0; copies--) {
        const delay = run.strikes("delay") ? run.dice.below(run.dice.pick([2000, MINUTE, 15 * MINUTE])) : 0;
        this.#inTransit.push({ act, delivery, due: act.at + delay });
      }
    }
  }

  /** Sends the webhooks that are due `by` then. */
  deliver(by = this.#run.clock.now()) {
    const { due = [], later = [] } = Object.groupBy(
      this.#inTransit,
      ({ due }) => due <= by ? "due" : "later",
    );
    this.#inTransit = later;
    for (const { act, delivery } of due) this.send(act, delivery);
  }

  lose() {
    this.#inTransit = [];
  }

  /** A repeat may come under a new GUID. */
  send(act, delivery = act.deliveries[0]) {
    const run = this.#run;
    const { event, payload } = delivery;
    const guid = act.firstHook < Infinity && run.dice.chance(0.5) ? `${delivery.guid}-2` : delivery.guid;
    const told = [act, ...act.item.acts.filter(({ carrier }) => carrier === act)];
    for (const one of told) {
      one.firstHook = Math.min(one.firstHook, run.clock.now());
      one.lastChance = undefined;
    }
    const instance = run.instance();
    run.trace(() => `webhook ${guid} for act ${act.n} to ${instance.name}`);
    instance.receive({ event, payload, guid }).then((answered) => {
      // One with fewer rules may rightly ignore it, and so may any a line comment's webhook.
      if (!answered || instance.isNarrow || delivery !== act.deliveries[act.decisive ?? 0]) return;
      for (const one of told) {
        one.answered = Math.min(one.answered, run.clock.now());
        one.answeredBefore ??= run.story.acts.length;
      }
    });
  }

  /** Starts a cycle, unless the instance cannot yet. Resolves to its report, if it ran to its end. */
  poll(instance = this.#run.instance()) {
    if (!instance.mayPoll) return;
    this.#run.trace(() => `${instance.name} starts a poll cycle`);
    this.#cycles++;
    this.notePolled();
    return instance.poll().finally(() => this.#cycles--);
  }

  /** A cycle under way may see what has just happened. */
  notePolled() {
    if (this.#cycles === 0) return;
    for (const act of this.#unpolled.splice(0)) act.firstPoll = this.#run.clock.now();
  }
}
