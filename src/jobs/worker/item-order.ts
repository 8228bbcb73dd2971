import { LRUCache } from "lru-cache";
import type { Store } from "../../store/store.ts";
import { isUnfinished, type JobRecord } from "../record.ts";
import { readJob } from "../read.ts";
import { idInMember, isOn, listsOf, memberFor } from "../rows.ts";

const PAGE = 8;

/**
 * One request at a time on an item, in order. A job's turn comes when all before it in its item's lists have ended.
 * Lists only grow at the end and an entry that has ended stays so, which is why workers need no lock to agree.
 */
export class ItemOrder {
  #store: Store;
  /** For each list, the `seq` up to which every entry has ended. */
  #ended = new LRUCache<string, number>({ max: 10_000 });

  constructor(store: Store) {
    this.#store = store;
    store.losses.listen(() => this.#ended.clear());
  }

  async isTurnOf(job: JobRecord): Promise<boolean> {
    // An adopted job took its place by name alone. A later place in the other list would make two wait for each other.
    const lists = listsOf(job.adopted ? { ...job.origin, repoId: undefined } : job.origin);
    const answers = await Promise.all(lists.map((list) => this.#isFirstIn(list, job)));
    return answers.every(Boolean);
  }

  async #isFirstIn(list: string, job: JobRecord): Promise<boolean> {
    let after = this.#ended.get(list) ?? 0;
    let allEnded = true;
    let reached = false;
    while (!reached) {
      const entries = await this.#store.list(list, { after, limit: PAGE });
      const owners = await Promise.all(entries.map(({ member }) => this.#unfinished(member, job)));
      for (const [i, other] of owners.entries()) {
        after = entries[i].seq;
        allEnded &&= !other;
        if (allEnded) this.#ended.set(list, after);
        reached ||= other === job;
        if (!other || other === job || job.replicas?.includes(other.id) || !isOn(other, job.origin)) {
          continue;
        }
        // Another kind of worker keeps no order, and may have started a later job.
        if (!reached || other.state === "running") return false;
      }
      if (entries.length < PAGE) break;
    }
    return true;
  }

  /** The job that `member` stands for, unless that has ended or has joined the list again. */
  async #unfinished(member: string, known: JobRecord): Promise<JobRecord | undefined> {
    const id = idInMember(member);
    const job = id === known.id ? known : await readJob(this.#store, id);
    return job && isUnfinished(job) && memberFor(job) === member ? job : undefined;
  }
}
