// Requesters who wait long for an answer.
import { CREDIT_WRITES, WRITE_COST } from "../../feedback/pace.ts";
import { kindNamed } from "../../forges/registry.ts";
import type { Presence } from "../presence.ts";
import { duration, grouped } from "../units.js";
import type { Problem } from "./problem.ts";

/** Instances share a backlog, so the longest that any of them has seen stands for it. */
export function* feedbackBacklog({ instances }: Presence): Generator<Problem> {
  const backlogs = instances.flatMap(({ feedback }) => feedback?.backlogs ?? []);
  for (const [forge, seen] of Map.groupBy(backlogs, ({ forge }) => forge)) {
    const requests = Math.max(...seen.map(({ requests }) => requests));
    if (requests <= CREDIT_WRITES) continue;
    yield {
      code: "feedback-backlog",
      forge,
      text: `Up to ${grouped(requests)} requests wait for an answer on ${kindNamed(forge).title}, ` +
        `which may take ${duration(requests * WRITE_COST)} within its limit on writes.`,
      advice: "Jobs go on, and new requests and results are answered first. POSTERN_FEEDBACK=off stops it.",
    };
  }
}

/** One item may refuse its answer while all others take theirs, and then no call is failing. */
export function* overdueAnswers({ instances }: Presence): Generator<Problem> {
  for (const { forge, longestWait } of instances.flatMap(({ feedback }) => feedback?.overdue ?? [])) {
    yield {
      code: "answer-overdue",
      forge,
      text: `A requester on ${kindNamed(forge).title} has waited ${duration(longestWait)} for an answer.`,
      advice: "postern keeps trying. Look for feedback_failed in its output, and at the API quota.",
    };
  }
}
