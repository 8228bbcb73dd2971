import type { Rulebook } from "../../config/rulebook.ts";
import type { Settings, Values } from "../../config/settings.ts";
import type { Payload } from "../../forges/doctor/saved.ts";
import { type Connection, connectionFor, type Delivery, type Forge, Rejection } from "../../forges/forge.ts";
import { FORGE_KINDS, FORGE_NAMES } from "../../forges/registry.ts";
import { UsageError } from "../../system/errors.ts";
import type { System } from "../../system/system.ts";

interface Saved {
  /** For messages. */
  source: string;
  text: string;
  forge?: string;
  event?: string;
  offline?: boolean;
}

interface ReadContext {
  settings: Settings;
  rulebook: Rulebook;
  system: System;
}

export interface Replayed {
  forge: string;
  delivery: Delivery;
  /** Present when the forge may be asked. */
  live?: Connection;
}

/** JSON, or the form that a hook of that content type sends. */
function parse({ source, text }: Saved): Payload {
  let payload: unknown;
  try {
    payload = JSON.parse(text.startsWith("payload=") ? new URLSearchParams(text).get("payload") ?? "" : text);
  } catch {
    // The parser's message would quote the file, which may be any file at all.
  }
  if (payload && typeof payload === "object" && !Array.isArray(payload)) return payload as Payload;
  throw new UsageError(`${source}: expected the JSON body of one webhook, without its headers`);
}

/** Reads a saved payload just as its forge's webhook door would. */
export function readSaved(saved: Saved, { settings: given, rulebook, system }: ReadContext): Replayed {
  const payload = parse(saved);
  const name = saved.forge?.toLowerCase() ??
    // GitHub comes first, and others' payloads resemble its own.
    FORGE_KINDS.findLast((kind) => kind.savedPayloads.recognises(payload))?.dialect.name;
  const kind = FORGE_KINDS.find(({ dialect }) => dialect.name === name);
  if (!name || !kind) {
    const names = FORGE_NAMES.join(", ");
    throw new UsageError(
      saved.forge
        ? `--forge: expected one of ${names}, got ${JSON.stringify(saved.forge)}`
        : `${saved.source}: cannot tell which forge sent it; give --forge, one of ${names}`,
    );
  }
  const connect = (overrides: Values, webhook: boolean): Forge | undefined => {
    const settings = given.with(overrides);
    const forge = kind.configure({ settings, rulebook, system, doors: { webhook } });
    settings.check();
    return forge;
  };
  const { signing, standIn, eventOf, headers } = kind.savedPayloads;
  const forge = saved.offline ? undefined : connect({}, false);
  const receiver = connect({ ...signing, ...!forge && standIn }, true)?.receiver;
  if (!receiver) throw new UsageError(`${rulebook.source} has no rule for ${name}`);

  const event = saved.event ?? eventOf(payload);
  if (!/^[ -~]+$/.test(event)) throw new UsageError("--event: expected the name of an event, such as issues");
  const body = JSON.stringify(payload);
  try {
    const read = receiver(new Headers({ "content-type": "application/json", ...headers(event, body) }));
    const delivery = read(new TextEncoder().encode(body));
    const [first] = typeof delivery.events === "string" ? [] : delivery.events;
    return {
      forge: name,
      delivery,
      live: forge && (first ? connectionFor([forge], first) : forge.connections[0]),
    };
  } catch (error) {
    if (!(error instanceof Rejection)) throw error;
    throw new UsageError(`${saved.source}: not a whole ${event} payload from ${name} (${error.message})`);
  }
}
