import { loadSettings } from "../../config/settings.ts";
import { examine } from "../../doctor/doctor.ts";
import { exitCode, type Finding } from "../../forges/doctor/finding.ts";
import { paint } from "../../system/stdio.ts";
import { plural } from "../../system/text.ts";
import type { Args } from "../command.ts";
import { RULE_FLAGS, ruleFlags } from "../flags.ts";
import { QUIET } from "../quiet.ts";
import { print, printJson } from "../print.ts";
import { printFinding } from "./terminal.ts";

export async function doctor(args: Args): Promise<number> {
  const ignoresRunning = [...Object.keys(RULE_FLAGS), "interval"].some((flag) => args.has(flag));
  const flags = { ...ruleFlags(args), ignoresRunning, all: args.has("all") };
  const findings: Finding[] = [];
  for await (const finding of examine(loadSettings(args.settings), QUIET, flags)) {
    findings.push(finding);
    if (!args.has("json")) printFinding(finding);
  }
  const code = exitCode(findings);
  if (args.has("json")) printJson({ ok: !code, findings });
  else print(["", summary(findings)]);
  return code;
}

function summary(findings: Finding[]): string {
  const troubles = findings.filter((finding) => finding.level !== "ok");
  if (!troubles.length) return paint("green", "All is well.");
  const problems = troubles.filter(({ level }) => level === "fail").length;
  const warnings = troubles.length - problems;
  const andWarnings = warnings ? `, ${plural(warnings, "warning")}` : "";
  if (problems) return paint("red", `${plural(problems, "problem")}${andWarnings}.`);
  const verdict = troubles.find(({ headline }) => headline)?.headline ?? "No problems";
  return paint("yellow", `${verdict}${andWarnings}.`);
}
