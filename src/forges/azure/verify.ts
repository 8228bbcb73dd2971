// Azure DevOps signs nothing: a delivery carries the secret itself, and its id is in the body.
import * as v from "valibot";
import type { Settings } from "../../config/settings.ts";
import { isSecret } from "../../system/secret.ts";
import { type Receiver, Rejection } from "../forge.ts";
import type { Reader } from "../hub-signature.ts";
import { isBase64, mediaType, parsePayload, Short } from "../payload.ts";

type Verifier = (headers: Headers) => boolean;

const Envelope = v.object({ id: Short, eventType: v.optional(Short, "unknown") });

export function readVerifier(settings: Settings): Verifier | undefined {
  const mode = settings.choice("AZURE_WEBHOOK_MODE", ["basic", "header"]);
  const secret = settings.text("AZURE_WEBHOOK_SECRET") ?? "";
  if (mode === "basic") {
    if (!isBase64(secret)) {
      settings.fault("AZURE_WEBHOOK_SECRET: expected the base64 of user:password, as the mode is basic");
    }
    return (headers) => isSecret(/^basic +(.*)/i.exec(headers.get("authorization") ?? "")?.[1] ?? "", secret);
  }
  if (mode === "header") {
    const name = settings.text("AZURE_WEBHOOK_HEADER") ?? "";
    if (!/^[\w-]+$/.test(name)) {
      settings.fault("AZURE_WEBHOOK_HEADER: expected the name of the header that carries the secret");
    }
    return (headers) => isSecret(headers.get(name) ?? "", secret);
  }
}

export const azureReceiver = (verified: Verifier, read: Reader): Receiver => (headers) => {
  if (mediaType(headers) !== "application/json") throw new Rejection(415, "unsupported-media-type");
  if (!verified(headers)) throw new Rejection(401, "unauthorized");
  return (body) => {
    const payload = parsePayload(body);
    const envelope = v.safeParse(Envelope, payload);
    if (!envelope.success) throw new Rejection(400, "missing-delivery-id");
    return read({ id: envelope.output.id, name: envelope.output.eventType }, () => payload);
  };
};
