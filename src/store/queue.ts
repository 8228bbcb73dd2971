/** What a consumer receives. `data.kind` is also its name in BullMQ. */
export interface Message {
  id: string;
  data: { kind: string; [field: string]: unknown };
}

export interface QueueState {
  waiting: number;
  /** The id of the message that has waited longest. */
  oldest?: string;
  /** Connected workers, where the queue can tell. */
  workers?: number;
}

/** Where the messages of a commit go. */
export interface Queue {
  /** Its name for people, without any password. */
  readonly destination: string;
  state(): Promise<QueueState>;
}
