import { UsageError } from "../../system/errors.ts";
import { splitList } from "../dialogue.ts";
import type { RulesFile } from "../rules-file.ts";
import type { InitContext } from "./account.ts";

export interface RuleChoices {
  labels?: string[];
  phrase?: string;
  flow?: string;
  maxPerDay?: number;
}

// Not an @name, which would notify whoever has that login.
const DEFAULTS = { label: "agent", phrase: "/agent", flow: "fix", maxPerDay: 25 };

/** Adds the rules that the flags describe. With no flags and no rules yet, it asks. */
export async function chooseRules(given: RuleChoices, file: RulesFile, context: InitContext): Promise<void> {
  const forge = context.access.kind.dialect.name;
  const { labels, phrase } = given.labels || given.phrase || file.of(forge).length
    ? given
    : await ask(context);
  const { flow = DEFAULTS.flow, maxPerDay = DEFAULTS.maxPerDay } = given;
  if ((given.flow || given.maxPerDay) && !labels && !phrase) {
    throw new UsageError(`${given.flow ? "--flow" : "--max-per-day"} goes with --label or --phrase`);
  }
  if (labels) file.addLabels(labels, { forge, flow, maxPerDay });
  if (phrase) file.addPhrase(phrase, { forge, flow, maxPerDay });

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
