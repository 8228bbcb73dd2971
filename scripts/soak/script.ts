// What people do during the soak, and which jobs that must give. It knows nothing of postern's job ids.
import { HOUR } from "../../src/system/clock.ts";
// The other simulators have the same people and verbs.
import type { Account, Delivery, GitHub, Item, Pull, Repo } from "../../tests/support/github/mod.ts";

export const RULES = [
  [{ type: "label", any: ["agent"] }, "fix"],
  [{ type: "comment", phrase: "@agent" }, "reply"],
  [{ type: "pull_request", action: ["opened", "synchronize"] }, "review"],
  [{ type: "pull_request", action: ["review_submitted"] }, "land"],
  [{ type: "issue", action: ["closed"] }, "wrap"],
];
export const REPOS = Array.from({ length: 12 }, (_, i) => `acme/repo-${i}`);

const FROM_STRANGERS = 0.15;
/** Under the fuse, which would hold the rest. */
const PER_ITEM = 5;

export interface QueuedJob {
  repo: string;
  flow: string;
  target: { type: string; number: number };
  trigger: { comment?: { body: string }; review?: { body: string | null } };
}

export interface Verdict {
  expected: number;
  jobs: number;
  /** The names of the requests that went wrong, by how. */
  faults: Record<string, string[]>;
}

type Act = Delivery & { item: Item };
/** What must become of a request. */
type Fate = "job" | "refusal" | "withdrawal";

export const pick = <T>(choices: T[]): T => choices[Math.floor(Math.random() * choices.length)];

const nameOf = (
  repo: string,
  { type, number }: QueuedJob["target"],
  flow: string,
  text?: string | null,
): string => `${repo} ${type} ${number} ${flow} ${text ?? ""}`.trim();

const nameOfRequest = ({ repo, isPull, number }: Item, flow: string, text?: string): string =>
  nameOf(repo.fullName, { type: isPull ? "pull_request" : "issue", number }, flow, text);

export class Script {
  /** How many requests have been made. */
  events = 0;
  #forge: GitHub;
  #repos: Repo[];
  #requests = new Map<string, Fate>();
  #oldPulls: Pull[];
  #oldIssues: Item[];
  #toComment: Item[] = [];
  #toWithdraw: Item[] = [];

  /** Makes the repositories, and the items that are there before postern starts. */
  constructor(forge: GitHub, events: number) {
    this.#forge = forge;
    this.#repos = forge.ago(HOUR, () => REPOS.map((name) => forge.createRepo(name)));
    for (const repo of this.#repos) repo.grant(forge.triager, "triage");
    const old = <T>(inTwenty: number, open: () => T): T[] =>
      forge.ago(HOUR, () => Array.from({ length: Math.ceil(events / 20) * inTwenty }, open));
    this.#oldPulls = old(3, () => pick(this.#repos).openPull().item);
    this.#oldIssues = old(3, () => this.#newIssue());
  }

  get withdrawals(): number {
    return [...this.#requests.values()].filter((fate) => fate === "withdrawal").length;
  }

  /**
   * Of twenty requests, 8 are comments and 7 labels, of which one is taken back. One each is a review with the
   * phrase, an approval, a push, a new pull request and a close.
   */
  next(): Act {
    const { writer, otherWriter, admin, stranger, triager } = this.#forge;
    const writes = Math.random() >= FROM_STRANGERS;
    const by: Account = pick(writes ? [writer, otherWriter, admin] : [stranger, triager]);
    const body = `@agent request ${this.events}`;
    const expect = (act: Act, flow: string, text?: string): Act => {
      this.#requests.set(nameOfRequest(act.item, flow, text), writes ? "job" : "refusal");
      return act;
    };

    const turn = this.events++ % 20;
    if (turn < 8) {
      if (!this.#toComment.length) this.#toComment = Array(PER_ITEM).fill(take(this.#oldIssues));
      return expect(take(this.#toComment).comment(body, { by }), "reply", body);
    }
    if (turn < 14) return expect(this.#newIssue().label("agent", { by }), "fix");
    if (turn === 14) {
      const item = take(this.#oldIssues);
      if (writes) this.#toWithdraw.push(item);
      return expect(item.label("agent", { by }), "fix");
    }
    if (turn === 15) {
      const comments = [{ path: "a.ts", line: 1, body: "Here" }];
      return expect(take(this.#oldPulls).review({ by, body, comments }), "reply", body);
    }
    if (turn === 16) return expect(take(this.#oldPulls).review({ by, state: "approved" }), "land");
    if (turn === 17) return expect(take(this.#oldPulls).push({ by }), "review");
    if (turn === 18) return expect(pick(this.#repos).openPull({ by, fork: !writes }), "review");
    return expect(this.#newIssue().close({ by }), "wrap");
  }

  /** Takes back the labels that are due, half of them by closing the issue. */
  withdraw(): Act[] {
    return this.#toWithdraw.splice(0).map((item) => {
      this.#requests.set(nameOfRequest(item, "fix"), "withdrawal");
      if (Math.random() < 0.5) return item.unlabel("agent");
      this.#requests.set(nameOfRequest(item, "wrap"), "refusal");
      return item.close({ by: this.#forge.triager });
    });
  }

  /** While a consumer `drains` the queue, it may get a job before that is withdrawn. */
  judge(jobs: QueuedJob[], drains: boolean): Verdict {
    const names = jobs.map(({ repo, target, flow, trigger }) =>
      nameOf(repo, target, flow, (trigger.review ?? trigger.comment)?.body)
    );
    const counts = Map.groupBy(names, (name) => name);
    const withFate = (fate?: Fate): string[] => names.filter((name) => this.#requests.get(name) === fate);
    const expected = [...this.#requests].filter(([, fate]) => fate === "job").map(([name]) => name);
    return {
      expected: expected.length,
      jobs: jobs.length - withFate("withdrawal").length,
      faults: {
        "lost": expected.filter((name) => !counts.has(name)),
        "doubled": [...counts.values()].flatMap((same) => same.slice(1)),
        "from strangers": withFate("refusal"),
        "not withdrawn": drains ? [] : withFate("withdrawal"),
        "unexplained": withFate(undefined),
      },
    };
  }

  #newIssue(): Item {
    return pick(this.#repos).openIssue({ by: this.#forge.stranger }).item;
  }
}

function take<T>(items: T[]): T {
  const item = items.pop();
  if (!item) throw new Error("the script has run out of old items");
  return item;
}
