// The variables that a program gets.
import type { Values } from "../../config/settings.ts";
import type { Message } from "../../store/queue.ts";
import type { JobRecord } from "../record.ts";

const LONGEST_VARIABLE = 4096;

/** postern's own credentials, for any forge or installation, and the way into its store. */
const SECRETS = [
  /WEBHOOK_SECRET/,
  /^(GH|GITHUB|GITLAB|FORGEJO|GITEA|AZURE|POSTERN_\w+)(_ADMIN)?_TOKEN$/,
  /^GITHUB_(PAT|APP_|TOKEN_)/,
  /^VALKEY_/,
  /^POSTERN_TRIGGERS$/,
];

/** The worker's environment without postern's secrets, apart from those `passed`. `.env` is never part of it. */
export function inheritedVariables(
  own: Record<string, string>,
  alsoSecret: string[],
  passed: string[],
): Record<string, string> {
  const isSecret = (name: string): boolean =>
    alsoSecret.includes(name) || SECRETS.some((pattern) => pattern.test(name.toUpperCase()));
  return Object.fromEntries(Object.entries(own).filter(([name]) => passed.includes(name) || !isSecret(name)));
}

export function jobVariables({ id, origin, attempts }: JobRecord, { data }: Message): Record<string, string> {
  const { repo, target } = (data ?? {}) as { repo?: unknown; target?: { head?: Values } };
  const values = {
    POSTERN_JOB_ID: id,
    POSTERN_REPO: repo,
    POSTERN_NUMBER: origin.number,
    POSTERN_FLOW: origin.flow,
    POSTERN_SHA: target?.head?.sha,
    POSTERN_ATTEMPT: attempts,
  };
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, asVariable(value)]));
}

/** Anybody may have queued the job. No program can start with a NUL or a huge text in its environment. */
function asVariable(value: unknown): string {
  const text = typeof value === "string" || typeof value === "number" ? String(value) : "";
  return text.length > LONGEST_VARIABLE || text.includes("\0") ? "" : text;
}
