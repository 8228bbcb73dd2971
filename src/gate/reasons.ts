/** What a reason means, and what the operator can do about it. */
export interface Explanation {
  means: string;
  advice?: string;
}

const ASK_ON_PULL = "For another try, ask on the pull request.";

/** Why the watch on an agent's commit ended without a follow-up. */
export const WATCH_ENDS = {
  "checks-passed": { means: "The checks pass on the agent's commit, so no follow-up is needed." },
  "checks-still-failing": {
    means: "The checks still fail, and the rule's run.untilGreen allows no more follow-ups.",
    advice: ASK_ON_PULL,
  },
  "checks-unmended": {
    means: "The checks still fail, and the last follow-up changed nothing.",
    advice: ASK_ON_PULL,
  },
  "checks-stopped": {
    means: "No check failed on the agent's commit, but some were cancelled or await approval.",
  },
  "checks-too-slow": { means: "The checks on the agent's commit had not ended after six hours." },
  "checks-unreadable": {
    means: "The forge would not show the checks on the agent's commit.",
    advice: "postern doctor names the access that is missing.",
  },
  "no-checks": { means: "No check ran on the agent's commit within ten minutes." },
  "pushed-since": { means: "Another commit was pushed, so the checks on the agent's no longer matter." },
  "request-withdrawn": { means: "The request was taken back while its job ran, so it gets no follow-up." },
  "pull-closed": { means: "The pull request was closed or merged, so its checks no longer matter." },
} satisfies Record<string, Explanation>;

/** `advice` is only what must change first. How to ask again depends on the rules, and the reports add it. */
export const REFUSALS = {
  "unhandled-event": { means: "No rule listens for this kind of event." },
  "out-of-scope": {
    means: "The rules that it would match do not apply to this repository.",
    advice: "To serve it, add it to --repo or to the rule's on.repos.",
  },
  "other-installation": {
    means: "It came from another installation of the App.",
    advice: "To serve that installation, add its id to GITHUB_APP_INSTALLATION_ID and restart.",
  },
  "no-allowlisted-label": {
    means: "No rule names this label, or the item's other labels did not satisfy the rule.",
  },
  "no-label-change": { means: "No label was added." },
  "no-trigger-phrase": {
    means: "The text does not have the phrase as a whole word outside quotes and code.",
  },
  "phrase-quoted": { means: "The phrase is only in a quote." },
  "phrase-in-code": { means: "The phrase is only in code." },
  "phrase-in-email": { means: "The phrase is only in the earlier messages of an email." },
  "phrase-in-longer-name": { means: "The phrase is only part of a longer name, a path or an address." },
  "phrase-misspelt": { means: "A word is close to a rule's phrase, but is not it." },
  "text-too-long": {
    means: "The phrase is not in the first 65,536 characters, which are all that postern reads.",
  },
  "edited-by-other": { means: "Someone else edited the comment, and only its author's edit asks." },
  "edited-too-late": { means: "The comment was edited more than an hour after it was posted." },
  "flow-not-allowed": {
    means: "It names a flow whose own rule does not allow it here.",
    advice:
      "Compare that rule's repos, number, head, draft, none and models with the item; postern check lists them.",
  },
  "someone-else-invited": { means: "Whom it names is not in on.assignees or on.reviewers." },
  "draft-not-matched": { means: "Whether it is a draft does not suit the rule's on.draft." },
  "head-not-matched": {
    means: "It is not a pull request from a branch in the rule's on.head. A fork's branches never count.",
  },
  "withdrawal-unconfirmed": { means: "It may take a waiting job back, but the forge would not confirm it." },
  "withdrawal-not-allowed": {
    means: "It takes nothing back, because the agent did it, or the item's author, who has no write access.",
  },
  "newer-push": { means: "A newer commit was pushed, and that one has the job." },
  "no-matching-pr-trigger": { means: "No pull request rule matches." },
  "no-review-body": { means: "The review only comments, and has no text of its own." },
  "review-state-not-matched": { means: "The review's state is not in on.reviewState." },
  "close-number-not-matched": { means: "The close rules are for other numbers." },
  "no-matching-close-trigger": { means: "No close rule matches." },
  "missing-sender-id": { means: "The forge names nobody as its author; the account may be deleted." },
  "self": {
    means: "The agent's own account did it, and the agent does not trigger itself.",
    advice:
      "If the token is your own, set POSTERN_SELF=none, or to the login the agent works under, and restart.",
  },
  "self-mention": {
    means:
      "The token's own account wrote the phrase, but not at the start of the text, as an agent's answer might.",
  },
  "actor-not-listed": { means: "Whoever did it has write access, but is not in the rule's on.actors." },
  "author-not-allowed": { means: "Whoever did it has no write access." },
  "review-author-not-allowed": { means: "The reviewer has no write access." },
  "closer-not-allowed": { means: "Whoever closed it has no write access." },
  "pr-author-not-allowed": { means: "The pull request's author has no write access." },
  "undone": { means: "It was taken back before postern could act." },
  "item-closed": { means: "The item was closed before this became a job." },
  "transferred": { means: "It was asked in another repository, before the issue was transferred here." },
  "no-push": { means: "The head commit was not pushed while postern watched the pull request." },
  "not-a-push": { means: "The update was not a push, and the forge does not say who made any other kind." },
  "once-spent": { means: "The rule fires once, and already has." },
  ...WATCH_ENDS,
} satisfies Record<string, Explanation>;

export const HOLDS = {
  "changed": {
    means: "Someone without write access changed the text, the head commit or the base after the approval.",
    advice: "Read what was changed before you release it.",
  },
  "unverifiable": {
    means: "The forge cannot show who changed the text or the head commit after the approval, " +
      "or part of the item's history, such as whose review was asked for.",
    advice:
      "Read the item as it is now before you release it. If postern doctor passes, the token is not the cause.",
  },
  "stale": {
    means: "It is older than POSTERN_MAX_AGE_HOURS, and an old approval is not a standing order.",
    advice: "Release it if the work is still wanted.",
  },
  "item-fuse": {
    means: "The item already had POSTERN_MAX_JOBS_PER_ITEM jobs in that hour.",
    advice: "Make sure that no automation is looping before you release it.",
  },
  "self-fuse": {
    means: "The token's own account already started 30 jobs in that hour.",
    advice: "Make sure that the agent is not triggering itself before you release it.",
  },
  "daily-limit": {
    means: "The rule already had its on.maxPerDay jobs in those 24 hours.",
    advice: "Release it if the work is worth it, or raise on.maxPerDay for later requests.",
  },
  // Only a store of format 2 has these.
  "rules-changed": {
    means: "It matched when it arrived, but the rules had changed by the time it was decided.",
    advice: "Release it to decide it under today's rules. To end it instead, release it with --discard.",
  },
  "lookup-failed": {
    means: "The forge would not answer a question that the gate must ask.",
    advice: "Mend the cause (postern doctor), then release it to ask again.",
  },
} satisfies Record<string, Explanation>;

/** Why an event is still in the inbox, and will be tried again by itself. */
export const WAITS = {
  "lookup_failed": {
    means: "A question to the forge went unanswered.",
    advice: "postern keeps trying. If it goes on, run postern doctor.",
  },
  "not_shown": {
    means: "The forge does not show it yet.",
    advice: "postern looks again for ten minutes, and then holds it.",
  },
  "no_connection": {
    means: "The postern that tried it has no credential for its forge or its installation.",
    advice: "Start a postern that has one. After a day it is held.",
  },
  "enqueue_failed": {
    means: "It was accepted, but the queue could not be written.",
    advice: "postern keeps trying, and the job is safe until the queue is back.",
  },
  "looking_again": {
    means: "The forge may not show everything about it yet.",
    advice: "postern decides within five minutes.",
  },
  "asked_recently": {
    means: "Whoever did it had no write access a moment ago, and has been looked up often since.",
    advice: "postern asks again within a minute.",
  },
  "behind_another": {
    means: "An earlier request on the item is waiting, and goes first.",
    advice: "It waits two minutes at most.",
  },
  "checks_running": {
    means: "The agent has pushed a commit, and postern is waiting for its checks to end (run.untilGreen).",
    advice: "postern looks every two minutes or sooner, for up to six hours.",
  },
} satisfies Record<string, Explanation>;

/** The other waits are part of normal work. */
export const isFailure = (wait?: string): boolean =>
  wait === "lookup_failed" || wait === "enqueue_failed" || wait === "no_connection";

export type Wait = keyof typeof WAITS;
export type WatchEnd = keyof typeof WATCH_ENDS;
export type Refusal = keyof typeof REFUSALS;
export type Hold = keyof typeof HOLDS;
