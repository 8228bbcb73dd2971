import { UsageError } from "../../system/errors.ts";
import { splitList } from "../dialogue.ts";
import type { RulesFile } from "../rules-file.ts";
import type { InitContext } from "./account.ts";

export interface RuleChoices {
  labels?: string[];
  phrase?: string;
  /** Whether a request for changes on the agent's pull request starts a job. Unset, it does in a first set-up. */
  reviews?: boolean;
  flow?: string;
  maxPerDay?: number;
}

// Not an @name, which would notify whoever has that login.
const DEFAULTS = { label: "agent", phrase: "/agent", flow: "fix", maxPerDay: 25 };

const CHANGES_REQUESTED = "changes_requested";

/**
 * Adds the rules that the flags describe. With no flags and no rules yet, it asks. `author` is the person, if it
 * is one, in whose name the agent's pull requests are opened.
 */
export async function chooseRules(
  given: RuleChoices,
  file: RulesFile,
  context: InitContext,
  author?: string,
): Promise<void> {
  const { dialect, title } = context.access.kind;
  const forge = dialect.name;
  const isFirst = !file.of(forge).length;
  const hearsRequests = !!dialect.reviewStates?.includes(CHANGES_REQUESTED);
  if (given.reviews && !hearsRequests) {
    throw new UsageError(
      `--reviews: ${title} does not report a request for changes; write the phrase in the review`,
    );
  }
  const { labels, phrase } = given.labels || given.phrase || !isFirst ? given : await ask(context);
  const reviews = given.reviews ?? (isFirst && hearsRequests);
  const { flow = DEFAULTS.flow, maxPerDay = DEFAULTS.maxPerDay } = given;
  if ((given.flow || given.maxPerDay) && !labels && !phrase && !reviews) {
    throw new UsageError(
      `${given.flow ? "--flow" : "--max-per-day"} goes with --label, --phrase or --reviews`,
    );
  }
  const terms = { forge, flow, maxPerDay };
  if (labels) file.addLabels(labels, terms);
  if (phrase) file.addPhrase(phrase, terms);
  if (reviews) file.addReviews(CHANGES_REQUESTED, terms);
  // Nobody can request changes on their own pull request, so its author's "Comment" review stands for that.
  if (reviews && author) file.addReviews("commented", terms, [author]);

  const isApplied = file.of(forge).some(({ on, run }) =>
    (!given.flow || run.flow === flow) && (!given.maxPerDay || on.maxPerDay === maxPerDay)
  );
  if (!isApplied) throw new UsageError(`${file.source} has a rule for that already: change it there`);
}

async function ask({ dialogue }: InitContext): Promise<RuleChoices> {
  const answer = async (text: string, otherwise: string, help?: string[]): Promise<string> =>
    (await dialogue.ask?.({ text, otherwise, help }) ?? otherwise).replace(/^-$/, "");
  let help = ["Only people with write access can start a job. To do without one of these two, answer -"];
  while (true) {
    const labels = splitList(await answer("Label that starts a job", DEFAULTS.label, help));
    const phrase = await answer("Phrase that starts one in a comment", DEFAULTS.phrase);
    if (labels.length || phrase) return { labels, phrase };
    help = ["Without either, nothing can start a job."];
  }
}
