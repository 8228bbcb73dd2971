// Which reactions a place should have. Requests without a comment of their own share those of their item.
import type { Reaction } from "../forges/feedback.ts";
import type { RequestState, RequestStatus } from "./request-status.ts";

export interface WantedReactions {
  add: Reaction[];
  remove: Reaction[];
  /** Of the latest line that they rest on. */
  seq: number;
}

/** 👀 stays beside an outcome, since taking it back would cost a write. */
const REACTIONS: Record<RequestState, { add?: Reaction; remove: Reaction[] }> = {
  queued: { add: "eyes", remove: ["confused", "rocket"] },
  running: { add: "eyes", remove: ["confused", "rocket"] },
  taken: { add: "eyes", remove: ["confused", "rocket"] },
  succeeded: { add: "rocket", remove: ["confused"] },
  failed: { add: "confused", remove: ["rocket"] },
  held: { add: "confused", remove: ["rocket"] },
  refused: { add: "confused", remove: [] },
  cancelled: { remove: ["eyes", "confused"] },
  released: { remove: ["confused"] },
  served: { remove: ["confused"] },
  dropped: { remove: ["confused"] },
};

const REPLACEABLE: RequestState[] = ["succeeded", "failed", "taken", "refused", "cancelled"];

/** A reaction that any request calls for stays, until its rule is asked again. */
export function wantedReactions(statuses: RequestStatus[]): WantedReactions {
  const isReplaced = (old: RequestStatus): boolean =>
    REPLACEABLE.includes(old.state) &&
    statuses.some(({ rule, firstSeq, seq, jobs, state }) =>
      rule === old.rule && firstSeq > old.firstSeq && seq > old.seq && jobs.length && state !== "cancelled"
    );
  const current = statuses.filter((status) => !isReplaced(status)).map(({ state }) => REACTIONS[state]);
  const add = current.flatMap(({ add }) => add ?? []);
  const remove = current.flatMap(({ remove }) => remove).filter((reaction) => !add.includes(reaction));
  return { add, remove, seq: Math.max(...statuses.map(({ seq }) => seq)) };
}
