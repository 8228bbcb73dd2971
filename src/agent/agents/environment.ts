// The variables that an agent gets, and which of them are secret.

export type Variables = Record<string, string>;

const HARMLESS = /^(LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM)$/;
const SECRET_NAME =
  /(KEY|TOKEN|SECRET|PASSWORD|PASSPHRASE|CREDENTIALS?|AUTH|AUTHORIZATION|(^|_)PAT)(_|$)(?!.*(FILE|PATH|DIR|URL)$)/i;
/** Anything shorter is a placeholder such as `ollama`, and would be found in ordinary text. */
const SHORTEST_SECRET = 8;

/** Those of `env` that are set, and that `isWanted` accepts. */
export const pick = (env: Variables, isWanted: (name: string) => boolean): Variables =>
  Object.fromEntries(Object.entries(env).filter(([name, value]) => value && isWanted(name)));

/** What every agent gets, besides `HOME` and `PATH`. */
export const basicVariables = (env: Variables, passed: string[]): Variables =>
  Object.fromEntries(Object.entries(env).filter(([name]) => HARMLESS.test(name) || passed.includes(name)));

/** The values of the variables that are named like secrets, the passwords in URLs, and `others`. */
export function secretsAmong(env: Variables, others: string[] = []): string[] {
  const named = Object.values(pick(env, (name) => SECRET_NAME.test(name)));
  const passwords = Object.values(env).map((value) => URL.parse(value)?.password ?? "");
  const all = [...named, ...passwords, ...others].map((secret) => secret.trim());
  return [...new Set(all)].filter((secret) => secret.length >= SHORTEST_SECRET);
}
