import { VERSION } from "../version.ts";
import type { Syntax } from "./command.ts";
import { COMMAND_GROUPS, COMMANDS } from "./commands.ts";

const usage = ({ name, operands }: Syntax): string => operands ? `${name} ${operands}` : name;

const rows = (pairs: string[][], width: number = Math.max(...pairs.map(([left]) => left.length))): string[] =>
  pairs.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);

export function generalHelp(): string {
  const width = Math.max(...COMMANDS.map((command) => usage(command).length));
  return [
    `postern ${VERSION} turns requests from people with write access into exactly one job each.`,
    "",
    "Usage: postern COMMAND [OPTIONS]",
    ...Object.entries(COMMAND_GROUPS).flatMap(([heading, commands]) => [
      "",
      `${heading}:`,
      ...rows(commands.map((command) => [usage(command), command.summary]), width),
    ]),
    "",
    "Start with only a token:",
    "  GH_TOKEN=$(gh auth token) postern run --repo acme/web --label agent",
    "",
    "Run a coding agent for each job:",
    "  postern-work --agent claude",
    "",
    "Settings come from options, then the environment, then ./.env.",
    "postern COMMAND --help lists a command's options; postern --version prints the version.",
  ].join("\n");
}

export function commandHelp(command: Syntax, synopsis?: string): string {
  const options = Object.entries(command.flags).map(([name, { value, many, help, setting }]) => [
    value ? `--${name} ${value}` : `--${name}`,
    help + (many ? "; may be repeated" : "") + (setting ? ` [${setting}]` : ""),
  ]);
  return [
    `${command.summary}.`,
    "",
    `Usage: ${synopsis ?? `postern ${usage(command)}${options.length ? " [OPTIONS]" : ""}`}`,
    ...options.length ? ["", "Options:", ...rows(options)] : [],
  ].join("\n");
}
