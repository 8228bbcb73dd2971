// The variables that every agent gets, and which of its variables and settings are secret.
import { passwordsIn, SHORTEST_SECRET } from "../../jobs/worker/secrets.ts";
import { textsIn } from "./fields.ts";

export type Variables = Record<string, string>;

const HARMLESS = /^(LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM)$/;
const SECRET_NAME = /key|token|secret|passw|passphrase|credential|auth(?!or(?!iz))|^access$|(^|_)pat$/i;
/** These say where a secret is, or what kind it is. */
const NOT_SECRET_NAME = /(file|path|dir|url|sock|mode|field|tokens|instructions)$|^env_key$/i;
/** What local servers tell their users to give as a key. */
const PLACEHOLDER = /^(lm-?studio|not-needed|placeholder)$/i;

/** What every agent gets, besides `HOME` and `PATH`. */
export const basicVariables = (env: Variables, passed: string[]): Variables =>
  Object.fromEntries(Object.entries(env).filter(([name]) => HARMLESS.test(name) || passed.includes(name)));

/** The values, however deep, that are named like secrets, and the passwords in URLs. */
export function secretsInSettings(...given: unknown[]): string[] {
  const secrets = textsIn(given).flatMap(([name, text]) => {
    if (/_HEADERS$/.test(name)) return secretsInSettings(text.split("\n").map(asHeader));
    const isSecret = SECRET_NAME.test(name) && !NOT_SECRET_NAME.test(name);
    return isSecret ? text.replace(/^(Bearer|Basic) /i, "").trim() : passwordsIn(text);
  });
  return [...new Set(secrets)].filter((text) => text.length >= SHORTEST_SECRET && !PLACEHOLDER.test(text));
}

function asHeader(line: string): Variables {
  const [name, ...value] = line.split(":");
  return { [name]: value.join(":").trim() };
}
