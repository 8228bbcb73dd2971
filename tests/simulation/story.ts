// Random acts on a simulated forge, each recorded as plain data for the model.
import { LABELS, MOVES, movesOn } from "./moves.ts";
import { People, writes } from "./people.ts";
import { HOSTILE_REMARKS, REMARKS } from "./texts.ts";

const MOST_ITEMS = 5;
const CHANCES = ["firstHook", "answered", "firstPoll", "settledBy"];

export class Story {
  acts = [];
  items = [];
  #run;
  #repos;
  #onAct;
  #texts = 0;

  /** `onAct` gets each act with its deliveries. */
  constructor(run, onAct) {
    this.people = new People(run);
    this.#run = run;
    this.#repos = run.repos.slice(-3).map((source) => ({ source, names: [source.fullName] }));
    this.#onAct = onAct;
  }

  /** Somebody does something. Returns a description of it if it is not an act on an item. */
  step() {
    const { dice, server, setup, can } = this.#run;
    const { chance, pick, below } = dice;
    if (chance(0.03)) return this.people.change();
    if (chance(0.015)) return this.#renameRepo(pick(this.#repos));
    const items = this.items.filter(({ deleted }) => !deleted);
    const item = items.length > 0 && !chance(items.length < MOST_ITEMS ? 0.15 : 0.03) && pick(items);
    const move = item && dice.weighted(movesOn(item));
    // A title shows no time of its own, so a new one whose event is late cannot be told from an old one.
    const mayBeLate = can("lateRows") ? move !== "retitle" : move === "push";
    const late = mayBeLate && chance(0.25) ? below(setup.late) : 0;
    const person = this.people.anyone();
    server.late(late, () => item ? MOVES[move](this.#scene(item, person)) : this.#open(person));
  }

  /** One comment of a stranger's flood. */
  heckle() {
    const { dice } = this.#run;
    const item = this.items.findLast(({ deleted }) => !deleted);
    const remark = () => ({ text: dice.pick(HOSTILE_REMARKS), asks: true });
    if (item) MOVES.comment({ ...this.#scene(item, this.people.hostile), remark });
  }

  #scene(item, person) {
    const { dice, can } = this.#run;
    const act = (kind, delivery, more) => this.#onAct(this.#record(kind, item, person, delivery, more));
    const { people } = this;
    return {
      item,
      source: item.source,
      person,
      by: person.account,
      people,
      dice,
      can,
      remark: this.#remark,
      act,
    };
  }

  #open(author) {
    const { dice: { chance, pick }, forge } = this.#run;
    const repo = pick(this.#repos);
    const isPull = chance(0.55);
    const labels = chance(0.3) ? [pick(LABELS)] : [];
    const { text: body, asks } = this.#remark(chance(0.5));
    const opened = repo.source[isPull ? "openPull" : "openIssue"]({
      by: author.account,
      body,
      labels,
      fork: !author.bot && (!writes(author) || chance(0.5)),
      draft: chance(0.3),
    });
    const item = { source: opened.item, repo, number: opened.item.number, isPull, author, acts: [] };
    this.items.push(item);
    const opening = this.#record("opened", item, author, opened, { asks, deliveries: [opened] });
    const [labeled] = opened.labeled;
    const labelling = labels.length > 0 && !(isPull && forge.traits.labelsComeWithOpening) &&
      this.#record("labeled", item, author, labeled, { label: labels[0] });
    if (labelling && !labeled) labelling.carrier = opening;
    this.#onAct(opening);
    if (labelling) this.#onAct(labelling);
  }

  #renameRepo({ source, names }) {
    const { setup, dice, server } = this.#run;
    const name = `${source.name}-x`;
    const moves = !setup.app && dice.chance(0.5);
    source.transfer(moves ? server.createAccount(`org-${name}`, "Organization") : source.owner, name);
    names.push(source.fullName);
    return `${names.at(-2)} becomes ${source.fullName}`;
  }

  /** No two texts are the same. */
  #remark = (mayAsk = true) => {
    const [text, asks] = this.#run.dice.pick(REMARKS.filter(([, asks]) => mayAsk || !asks));
    return { text: `${text} (text ${++this.#texts})`, asks };
  };

  #record(kind, item, by, delivery, more) {
    const { face, clock } = this.#run;
    const { title, body, sha, labels, draft = false } = item.source.state;
    const act = {
      n: this.acts.length,
      kind,
      at: clock.now(),
      by,
      item,
      name: this.#nameOf(kind, item, delivery),
      state: { title, body, sha, draft, labels: labels.map((label) => label.name ?? label) },
      deliveries: delivery ? face.deliveriesOf(delivery) : [],
      ...Object.fromEntries(CHANCES.map((time) => [time, Infinity])),
      ...more,
    };
    this.acts.push(act);
    item.acts.push(act);
    return act;
  }

  #nameOf(kind, { source }, delivery) {
    if (kind === "opened") return "opened";
    if (kind === "synchronize") return source.state.sha;
    const isOfAnother = ["comment edited", "comment deleted", "dismissed", "deleted"].includes(kind);
    return isOfAnother ? undefined : this.#run.forge.nameOf(kind, delivery ?? {}, source);
  }
}
