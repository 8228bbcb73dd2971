// Any program that reads a prompt on its input and prints its answer.
import { stripVTControlCharacters } from "node:util";
import type { Agent, AgentLimits, AgentRun } from "./agent.ts";
import { basicVariables, secretsInSettings, type Variables } from "./environment.ts";
import { findInstall } from "./install.ts";

/** In characters. Of a longer output the last lines are kept, as a program concludes at its end. */
export const LONGEST_ANSWER = 60_000;

/** How programs commonly say that they cannot reach their model. */
const RETRYING = /^.{0,40}\b(reconnecting|retrying)\b/i;

const LIMITS: (keyof AgentLimits)[] = ["model", "provider", "maxCostUsd", "maxTurns"];

export function otherAgent(name: string, args: string[], own: Variables, passed: string[]): Agent {
  const howToInstall = "name claude, codex, pi or opencode, or give the path of your own program";
  const { command, readable, searchPath } = findInstall([name, ...args], own, howToInstall);
  const env = basicVariables(own, passed);
  return {
    name,
    statesCostInResult: true,
    cannotEnforce: (limits) => LIMITS.filter((key) => limits[key] !== undefined),
    prepare: ({ home }) =>
      Promise.resolve({
        command,
        env: { ...env, HOME: home, PATH: searchPath },
        readable,
        hosts: [],
        secrets: secretsInSettings(env),
        ...readPlainOutput(),
      }),
  };
}

function readPlainOutput(): Pick<AgentRun, "read" | "finish"> {
  let printed = "";
  let isCut = false;
  // Only whole lines go, because half of a secret would no longer be recognised.
  const cut = (): void => {
    if (printed.length <= LONGEST_ANSWER) return;
    printed = printed.slice(printed.indexOf("\n", printed.length - LONGEST_ANSWER - 1) + 1);
    isCut = true;
  };
  return {
    read(line, from) {
      if (from === "stdout") printed += `${stripVTControlCharacters(line)}\n`;
      if (printed.length > 2 * LONGEST_ANSWER) cut();
      return RETRYING.test(line)
        ? { text: line, isProgress: false, trouble: line }
        : { text: line, isProgress: true };
    },
    finish() {
      cut();
      const answer = `${isCut ? "(The start of this answer was left out.)\n\n" : ""}${printed}`.trim();
      return Promise.resolve(answer ? { answer } : {});
    },
  };
}
