// Most of what happens on an item asks for nothing. Only the rest has a fate worth explaining, and a next step.
import type { Refusal } from "../gate/reasons.ts";
import { ownLabels } from "../gate/rule.ts";
import type { Decision } from "../history/decision.ts";
import { hasName } from "../system/text.ts";
import type { RunningConfig } from "./running-config.ts";

/** With these reasons, nothing suggests that a job was wanted. A near miss, such as a quoted phrase, is not here. */
const ASKS_NOTHING: Refusal[] = [
  "unhandled-event",
  "no-trigger-phrase",
  "no-allowlisted-label",
  "no-label-change",
  "no-matching-pr-trigger",
  "no-matching-close-trigger",
  "close-number-not-matched",
  "no-review-body",
  "someone-else-invited",
  "no-push",
  "not-a-push",
  "withdrawal-not-allowed",
  "withdrawal-unconfirmed",
];

/** Whether the event that ended with `line` asked for a job, or seems to have been meant to. */
export function seemsToAsk(line: Decision, { rules, inForce }: RunningConfig): boolean {
  const { outcome, reason, kind, forge, actor, labels = [], jobs, byPostern } = line;
  if (jobs || outcome === "held") return true;
  if (byPostern || kind === "unlabeled" || kind === "merged") return false;
  // Otherwise the agent's account may be a person's, who wonders why nothing happens.
  if (reason === "self" && (rules?.self === "none" || actor?.endsWith("[bot]"))) return false;
  if (outcome !== "ignored" && outcome !== "refused" && outcome !== "duplicate") return true;

  if (kind === "labeled" && labels.length && rules) {
    const named = inForce.filter((rule) => rule.forge === forge).flatMap(({ on }) => ownLabels(on));
    return labels.some((label) => hasName(named, label));
  }
  return !ASKS_NOTHING.some((idle) => idle === reason);
}
