// The message that tells how the checks on an agent's commit ended.
import type { WatchEnd } from "../gate/reasons.ts";
import type { ChecksReport } from "../jobs/agents-work.ts";
import { linkOf } from "../jobs/link.ts";
import type { JobRecord } from "../jobs/record.ts";
import type { Message } from "./messages.ts";

/** Whoever closed the pull request or pushed to it needs no telling, and neither does a repository without checks. */
const SAYS: Partial<Record<WatchEnd, string>> = {
  "checks-passed": "✅ **The checks pass.**",
  "checks-still-failing": "😕 **The checks still fail**, and no follow-up is left.",
  "checks-unmended": "😕 **The checks still fail**, and the last follow-up changed nothing.",
  "checks-stopped":
    "**No check failed, but some were cancelled or await approval.** No follow-up will start.",
  "checks-too-slow": "**The checks did not end in time.** No follow-up will start.",
  "checks-unreadable":
    "😕 **The checks could not be read**, so no follow-up will start. Whoever runs postern can ask `postern doctor` why.",
};

export const isToldOfChecks = (reason: string = ""): boolean => Object.hasOwn(SAYS, reason);

export function checksMessage({ id, origin }: JobRecord, report: ChecksReport): Message | undefined {
  const { reason, at, commit, names, count } = report;
  const news = SAYS[reason];
  if (!news) return undefined;
  const more = count > names.length ? [`and ${count - names.length} more`] : [];
  // As code, a name can be no link or image.
  const list = [...names.map((name) => `\`${name.replaceAll("`", "'") || " "}\``), ...more];
  return {
    id: `checks:${id}:${at}`,
    origin,
    says: [news, `Commit ${commit}`],
    link: linkOf(report),
    answer: list.map((line) => `- ${line}`).join("\n"),
  };
}
