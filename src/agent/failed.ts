import type { AttemptFailure } from "../jobs/worker/runner.ts";

/** Ends an attempt, for a reason that its step knows. */
export class Failed extends Error {
  readonly failure: AttemptFailure;

  constructor(failure: AttemptFailure) {
    super(failure.detail);
    this.failure = failure;
  }
}

/** For a job that is turned down before any agent is paid. */
export const cannotRun = (detail: string): Failed =>
  new Failed({ reason: "cannot-run", detail, isFinal: true });
