// What managing hooks comes to on every forge.
import { randomBytes } from "node:crypto";
import * as v from "valibot";
import type { Settings } from "../config/settings.ts";
import { ForgeError } from "./forge.ts";
import { type Answer, unlessStatus } from "./http.ts";
import type { Hooks } from "./setup.ts";

/** Forges say 404 for what a credential may not see. */
export const isDenied = ({ status }: { status?: number }): boolean => status === 403 || status === 404;

/** `undefined` when the credential may not see it. */
export const unlessDenied = <T>(lookup: Promise<T>): Promise<T | undefined> => unlessStatus(lookup, 403, 404);

export const newSecret = (): string => randomBytes(32).toString("hex");

/** For a forge whose secret is any text, kept in the setting `name`. */
export const secretIn = (settings: Settings, name: string): Hooks["secret"] => () => {
  const secret = settings.secret(name) ?? newSecret();
  return Promise.resolve({ secret, values: { [name]: secret } });
};

const Objections = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    errors: v.fallback(v.array(v.object({ message: v.string() })), []),
    error: v.fallback(v.string(), ""),
  }),
);

/** A 422 keeps its reason, such as an address that the forge will not deliver to, apart from its message. */
export function requireSaved(answer: Answer, secret: string): void {
  if (answer.status < 300) return;
  const said = v.safeParse(Objections, answer.text);
  const reasons = said.success
    ? [...said.output.errors.map(({ message }) => message), said.output.error]
    : [];
  const message = [answer.failure().message, ...reasons].filter(Boolean).join(": ");
  throw new ForgeError(message.replaceAll(secret, "…"), "never", answer.status);
}
