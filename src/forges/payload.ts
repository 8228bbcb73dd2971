// What every forge's receiver does with a delivery.
import * as v from "valibot";
import { Rejection, type Verified } from "./forge.ts";

const decoder = new TextDecoder();

export const mediaType = (headers: Headers): string =>
  (headers.get("content-type") ?? "").split(";")[0].trim().toLowerCase();

/** Fit for logs and keys. */
const SHORT = /^[ -~]{1,128}$/;
export const Short = v.pipe(v.string(), v.regex(SHORT));

/** Headers are unsigned, and their values end up in logs and keys. */
export function shortHeader(headers: Headers, name: string): string | undefined {
  const value = headers.get(name);
  return value !== null && SHORT.test(value) ? value : undefined;
}

export const isBase64 = (text: string): boolean => /^[A-Za-z\d+/]{2,}={0,2}$/.test(text);

/** The JSON in `body`, or in its `payload` field if it is a `form`. */
export function parsePayload(body: Uint8Array, delivery?: Verified, form: boolean = false): unknown {
  try {
    const text = decoder.decode(body);
    return JSON.parse(form ? new URLSearchParams(text).get("payload") ?? "" : text);
  } catch {
    throw new Rejection(400, "invalid-json", delivery);
  }
}

/** The fields of `payload` that `schema` names. A rejection gives the place of the fault, never its value. */
export function readPayload<T>(schema: v.GenericSchema<unknown, T>, payload: unknown, delivery: Verified): T {
  const result = v.safeParse(schema, payload, { abortEarly: true });
  if (result.success) return result.output;
  throw new Rejection(400, `invalid-payload: ${v.getDotPath(result.issues[0]) ?? "body"}`, delivery);
}

/** `readPayload`, for one payload. */
export type Read = <T>(schema: v.GenericSchema<unknown, T>) => T;

/** An ISO time, as milliseconds. */
export const Time = v.pipe(v.string(), v.transform(Date.parse), v.finite());
export const Id = v.pipe(v.number(), v.safeInteger());
export const Body = v.nullish(v.string(), null);
export const TextOrEmpty = v.nullish(v.string(), "");
