import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import type { Rulebook } from "../../config/rulebook.ts";
import { loadSettings, type Settings } from "../../config/settings.ts";
import { deadRules, noRules, skippedRules } from "../../doctor/dead-rules.ts";
import { ok } from "../../forges/doctor/finding.ts";
import { readSaved } from "../../doctor/payload/read.ts";
import { ignored, type Rehearsal, rehearse } from "../../doctor/payload/rehearse.ts";
import { condition, effect, ruleName } from "../../doctor/words.ts";
import { readRulebook } from "../../service/deployment.ts";
import { UsageError } from "../../system/errors.ts";
import { readUserFile, requireAccess } from "../../system/files.ts";
import { paint, type Style } from "../../system/stdio.ts";
import { plural, printable } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { ruleFlags } from "../flags.ts";
import { QUIET } from "../quiet.ts";
import { hanging, print, printJson } from "../print.ts";
import { MARGIN, printFinding } from "./terminal.ts";

interface PayloadResult {
  forge: string;
  event: string;
  /** Whether the forge was asked. */
  live: boolean;
  results: (Rehearsal & { repo?: string; number?: number; actor?: string })[];
}

export async function check(args: Args): Promise<number> {
  const [path] = args.operands;
  const stray = ["forge", "event", "offline"].find((flag) => args.has(flag));
  if (path === undefined && stray) throw new UsageError(`--${stray} goes with a payload`);
  const flags = ruleFlags(args);
  try {
    const settings = loadSettings(args.settings);
    const rulebook = readRulebook(settings, flags);
    settings.check();
    return report(
      rulebook,
      path === undefined ? undefined : await tryPayload(path, args, settings, rulebook),
      args.has("json"),
    );
  } catch (error) {
    if (error instanceof UsageError && args.has("json")) printJson({ ok: false, faults: error.faults });
    throw error;
  }
}

async function readText(path: string): Promise<string> {
  if (path === "-") return legacyHookDecode(await new Response(Deno.stdin.readable).bytes());
  requireAccess("read", path, "pass it on standard input, with postern check - < FILE");
  const text = readUserFile(path);
  if (text === undefined) throw new UsageError(`${path} does not exist`);
  return text;
}

async function tryPayload(
  path: string,
  args: Args,
  settings: Settings,
  rulebook: Rulebook,
): Promise<PayloadResult> {
  const saved = {
    source: path === "-" ? "standard input" : path,
    text: await readText(path),
    forge: args.one("forge"),
    event: args.one("event"),
    offline: args.has("offline"),
  };
  const { forge, delivery: { name, events }, live } = readSaved(saved, {
    settings,
    rulebook,
    system: QUIET,
  });
  const results = typeof events === "string"
    ? [ignored(events)]
    : await Promise.all(events.map(async (event) => ({
      repo: event.repo.name,
      number: event.item.number,
      actor: event.actor?.login,
      ...await rehearse(event, rulebook.policy, live),
    })));
  return { forge, event: name, live: !!live, results };
}

/** Exits 1 if a rule can never fire, whatever becomes of the payload. */
function report(
  { source, policy, skipped }: Rulebook,
  payload: PayloadResult | undefined,
  asJson: boolean,
): number {
  const findings = policy.rules.length ? deadRules(policy) : [noRules(source)];
  const rules = policy.rules.map((rule) => ({
    index: rule.index,
    when: condition(rule),
    starts: effect(rule),
  }));
  if (asJson) printJson({ ok: !findings.length, source, rules, skipped, findings, payload });
  else {
    printFinding(ok("rules", `${source} is valid: ${plural(rules.length, "rule")}`));
    for (const rule of payload ? [] : rules) row(ruleName(rule), `${rule.when} → ${rule.starts}`);
    [...skippedRules(skipped), ...findings].forEach(printFinding);
    payload?.results.forEach((result) => printRehearsal(result, payload, rules));
  }
  return findings.length ? 1 : 0;
}

const row = (name: string, text: string): void =>
  print(hanging(`  ${paint("dim", name.padEnd(MARGIN - 2))}`, MARGIN, text));

const HEADLINES: Record<Rehearsal["outcome"], [Style, string]> = {
  queued: ["green", "✓ It would be queued."],
  ignored: ["yellow", "✗ It would be ignored."],
  refused: ["red", "✗ It would be refused."],
  held: ["yellow", "! It would be held."],
  waiting: ["yellow", "! It would wait, and be tried again."],
};

function printRehearsal(
  { repo, number, actor, outcome, reason, means, advice, rule, jobs = [], lookedUp, assumed }:
    PayloadResult["results"][number],
  { forge, event, live }: PayloadResult,
  rules: { index: number; when: string }[],
): void {
  const matched = rules.find(({ index }) => index === rule);
  const [style, headline] = HEADLINES[outcome];
  const caveat = live || !assumed.length
    ? ""
    : ` ${paint("yellow", "The forge was not asked, so see what is assumed.")}`;
  print(["", paint(style, headline) + caveat]);
  row("event", `${forge} ${event}${repo ? ` on ${repo}#${number}` : ""}${actor ? `, by ${actor}` : ""}`);
  if (matched) row("rule", `${ruleName(matched)}: ${matched.when}`);
  if (means) row("why", `${means} (${reason})`);
  if (advice) row("what to do", advice);
  lookedUp.forEach((fact, i) => row(i ? "" : "looked up", fact));
  assumed.forEach((fact, i) => row(i ? "" : "assumed", fact));
  for (const { id, data } of jobs) {
    row("job", id);
    print(JSON.stringify(data, null, 2).split("\n").map((line) => " ".repeat(MARGIN) + printable(line)));
  }
  if (jobs.length) print(["", paint("dim", "Nothing was queued.")]);
}
