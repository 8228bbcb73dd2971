// Keeping what a program was given out of what it says.
import { unescape } from "node:querystring";
import type { Values } from "../../config/settings.ts";

/** Anything shorter is a placeholder such as `ollama`, and would be found in ordinary text. */
export const SHORTEST_SECRET = 8;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|_PAT$/i;

/** The values of the variables that are named like secrets or `passed` with `--pass-env`, and passwords in URLs. */
export const secretsIn = (env: Values, passed: string[] = []): string[] =>
  Object.entries(env).flatMap(([name, value = ""]) =>
    SECRET_NAME.test(name) || passed.includes(name) ? [value, ...passwordsIn(value)] : passwordsIn(value)
  );

/** If `value` is a URL with a password: that password as it is written, and decoded. */
export function passwordsIn(value: string): string[] {
  const password = /^[\w+.-]+:\/\/[^/:@]*:([^/]+)@/.exec(value)?.[1];
  return password ? [password, unescape(password)] : [];
}

/** In base64, a secret looks one of three ways, by how much comes before it. Its ends depend on its neighbours. */
function base64FormsOf(secret: string): string[] {
  const bytes = new TextEncoder().encode(secret);
  return [0, 1, 2].map((start) =>
    bytes.subarray(start, bytes.length - (bytes.length - start) % 3).toBase64()
  );
}

/** Each secret as it is, and in the encodings that a program gives it by the way. */
export function formsOf(secrets: string[]): string[] {
  const forms = secrets.flatMap((secret) => [secret, ...secret.split("\n")]).map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret.toWellFormed()),
      ...base64FormsOf(secret),
    ]);
  return [...new Set(forms)].sort((a, b) => b.length - a.length);
}

export const withoutSecrets = (text: string, secrets: string[]): string =>
  formsOf(secrets).reduce((rest, secret) => rest.replaceAll(secret, "[secret]"), text);
