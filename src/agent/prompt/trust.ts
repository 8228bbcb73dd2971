// Which comments the agent may be told, and which of them come from someone with write access.
import type { Remark } from "../../forges/code-host.ts";
import type { Actor } from "../../gate/event.ts";
import { SECOND } from "../../system/clock.ts";

/** A crowd of commenters must neither delay a job nor spend the credential's quota. */
const MOST_LOOKUPS = 30;

export type IsWriter = "yes" | "no" | "unknown";

/** Everyone whose words a remark may hold. `undefined` is an editor whom the forge does not name. */
const authorAndEditorOf = ({ author, edited }: Remark): (Actor | null | undefined)[] =>
  edited ? [author, edited.by] : [author];

export class Trust {
  #approvedAt: number;
  #writers: Map<Actor["id"], boolean | undefined>;

  /** Looks people up all at once, from the start of `remarks`. One whose lookup fails stays unknown. */
  static async lookUp(
    remarks: Remark[],
    approvedAt: number,
    hasWrite: (actor: Actor) => Promise<boolean>,
  ): Promise<Trust> {
    const people = new Map(
      remarks.flatMap(authorAndEditorOf).flatMap((actor) => actor ? [[actor.id, actor]] : []),
    );
    const lookups = [...people.values()].slice(0, MOST_LOOKUPS)
      .map(async (actor) => [actor.id, await hasWrite(actor).catch(() => undefined)] as const);
    return new Trust(approvedAt, new Map(await Promise.all(lookups)));
  }

  constructor(approvedAt: number, writers: Map<Actor["id"], boolean | undefined>) {
    this.#approvedAt = approvedAt;
    this.#writers = writers;
  }

  isByWriter(remark: Remark): IsWriter {
    const answers = authorAndEditorOf(remark).map((actor) =>
      actor === null ? false : actor && this.#writers.get(actor.id)
    );
    if (answers.includes(false)) return "no";
    return answers.includes(undefined) ? "unknown" : "yes";
  }

  /** Some forges tell time in whole seconds, so the second before the approval counts as after it. */
  stoodAtApproval({ at, edited }: Remark): boolean {
    return Math.max(at, edited?.at ?? at) + SECOND <= this.#approvedAt;
  }
}
