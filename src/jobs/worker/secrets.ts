// Keeping what a program was given out of what it says.

/** Anything shorter is no secret, and would hide ordinary words. */
const SHORTEST = 8;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|_PAT$/i;

/** The values of the variables that are named like secrets, or were `passed` with `--pass-env`. */
export const secretsIn = (env: Record<string, string>, passed: string[] = []): string[] =>
  Object.entries(env).flatMap(([name, value]) =>
    SECRET_NAME.test(name) || passed.includes(name) ? value : []
  );

/** Each secret as it is, and in the encodings that a program gives it by the way. */
export function formsOf(secrets: string[]): string[] {
  const forms = secrets.flatMap((secret) => [secret, ...secret.split("\n")]).map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST)
    .flatMap((secret) => {
      const base64 = new TextEncoder().encode(secret).toBase64();
      // Its last characters depend on whatever follows the secret, such as a line's end.
      return [
        secret,
        encodeURIComponent(secret.toWellFormed()),
        base64.slice(0, Math.floor(secret.length / 3) * 4),
      ];
    });
  return [...new Set(forms)].sort((a, b) => b.length - a.length);
}

export const withoutSecrets = (text: string, secrets: string[]): string =>
  formsOf(secrets).reduce((rest, secret) => rest.replaceAll(secret, "[secret]"), text);
