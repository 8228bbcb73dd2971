/** What a consumer receives. `data.kind` is also its name in BullMQ. */
export interface Message {
  id: string;
  data: { kind: string; [field: string]: unknown };
}

/** How long the queue keeps a message that has ended, so that it can be sent again. */
export const KEPT_DAYS = 31;

/**
 * What postern itself does to a message, as part of a commit. `start` and `withdraw` fail the commit unless the
 * message waits, `start` also while the queue is paused or at a limit, and `again` unless the message has ended.
 * `postpone`, `succeed` and `fail` follow a `start`. `stay` leaves it where it is. `reinstate` repeats a `start`
 * that the store has lost, and needs the message in `enqueue`.
 */
export interface Move {
  id: string;
  step: "start" | "withdraw" | "postpone" | "succeed" | "fail" | "again" | "stay" | "reinstate";
  /** When it happens, or for `postpone`, when the message is due. */
  at: number;
  reason?: string;
  /** Why it must not start again, whatever other clients do to the queue. Only `again` lifts this. */
  ban?: string;
  /** How often it has started, in case the queue has forgotten. */
  attempts?: number;
}

export interface QueueState {
  waiting: number;
  /** The id of the message that has waited longest. */
  oldest?: string;
  paused?: boolean;
  /** Connected workers, where the queue can tell. */
  workers?: number;
}

/** Where a message is, by the queue's own account. A field is missing where the queue cannot tell. */
export interface QueueStatus {
  state: "waiting" | "running" | "succeeded" | "failed" | "taken" | "gone";
  attempts?: number;
  /** The attempts that ran to an end. One that its worker put off, or that stalled, did not. */
  finished?: number;
  queuedAt?: number;
  startedAt?: number;
  endedAt?: number;
  /** 0 unless it is delayed. */
  notBefore?: number;
  error?: string;
  /** Why its next start will fail without an attempt: a ban, or too many stalls. */
  deferredFailure?: string;
  /** It has failed, and another client could send it again. */
  retriable?: boolean;
  /** A repeating job or part of a flow, which only the worker that it was made for can run. */
  special?: boolean;
}

export interface QueueNews {
  /** The messages that others have added or moved. */
  ids: string[];
  cursor?: string;
  /** Some news is lost, so only a census can tell. */
  incomplete?: boolean;
  more?: boolean;
}

/** Where the messages of a commit go. Others consume it too, and tell nobody but the queue. */
export interface Queue {
  /** Its name for people, without any password. */
  readonly destination: string;
  /** Whether no crash can leave the messages of a commit in it without the rest. */
  readonly joinsCommit: boolean;
  /** Costs the same however many wait. */
  state(): Promise<QueueState>;
  /** False while it is paused or at a limit, when no message can start. */
  admits(): Promise<boolean>;
  /** No message starts until `resume`. Those that run go on, and new ones are still taken in. */
  pause(): Promise<void>;
  resume(): Promise<void>;
  isPaused(): Promise<boolean>;
  /** How many wait, counting those that are due later. */
  size(): Promise<number>;
  message(id: string): Promise<Message | undefined>;
  /** False only if nothing has happened since `cursor`. It costs less than `news`. */
  hasNews(cursor?: string): Promise<boolean>;
  news(cursor?: string): Promise<QueueNews>;
  /** The ids of every unfinished message, oldest first. */
  census(): Promise<{ waiting: string[]; running: string[] }>;
  /** In the queue file, as of the last census. */
  inspect(ids: string[]): Promise<QueueStatus[]>;
  /** Where messages that are gone were last, for those of which the queue still has news. */
  lastSeen(ids: string[]): Promise<Map<string, QueueStatus>>;
  /** Puts back the running messages that another kind of worker has stopped answering for. */
  recoverStalled(): Promise<void>;
  /** Puts back at the front those of `ids` that the queue has dropped from its line by mistake. */
  restore(ids: string[]): Promise<void>;
  /** Attends as the worker `name` until `signal` aborts, and calls `wake` when there may be work. */
  attend(name: string, wake: () => void, signal: AbortSignal): Promise<void>;
  /** Returns to other consumers the waiting messages that `start` has set aside for workers. */
  giveBack(): Promise<void>;
}
