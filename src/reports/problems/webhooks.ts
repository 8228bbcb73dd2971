// Whether each forge's webhooks arrive, and have the secret.
import { kindNamed } from "../../forges/registry.ts";
import type { Rejections } from "../../health/evidence.ts";
import type { Store } from "../../store/store.ts";
import { DAY, HOUR } from "../../system/clock.ts";
import { plural } from "../../system/text.ts";
import type { LiveDoor, Presence } from "../presence.ts";
import { FULL_BUDGET, search } from "../search.ts";
import { ago } from "../units.js";
import type { Problem } from "./problem.ts";

/** Any public port gets stray requests, so fewer than this say nothing against a secret that has worked. */
const LEAST_REJECTIONS = 3;
const LONGEST_SILENCE = 7 * DAY;

/** A signature may cover the time of sending, and then a wrong clock fails it whatever the secret. */
export function rejectedSignature(
  forge: string,
  { sinceVerified, total, at, reason }: Rejections,
  now: number,
): Problem {
  const [fault, remedy] = reason.includes("timestamp")
    ? [
      "a signature whose time is missing or far from postern's",
      "Set the clocks of postern and of the forge right",
    ]
    : ["a wrong or missing signature", "Give every hook the secret that postern has"];
  return {
    code: "signature-rejected",
    forge,
    text: `${plural(sinceVerified || total, "request")} had ${fault} at the door for ` +
      `${kindNamed(forge).title}, the latest ${ago(at, now)}.`,
    advice: `${remedy}, then redeliver from the forge.`,
  };
}

export const unsigned = ({ rejections }: LiveDoor): Rejections[] =>
  rejections.filter(({ status }) => status === 401);

export async function doorProblem(store: Store, door: LiveDoor, presence: Presence): Promise<Problem[]> {
  const { forge, verifiedAt, rejections } = door;
  const { now, connections, cycles } = presence;
  // Polling finds what webhooks miss, and so shows whether they do.
  const polled = connections.some((connection) => connection.forge === forge && connection.watch) ||
    cycles.some((cycle) => cycle.forge === forge && !cycle.overdue);
  const current = unsigned(door).filter(({ at }) => !polled || now - at < DAY);
  const persistent = current.find(({ sinceVerified, relapses, at }) =>
    // Where good and bad deliveries take turns, one of several hooks has another secret.
    sinceVerified >= (verifiedAt ? LEAST_REJECTIONS : 1) || (relapses >= LEAST_REJECTIONS && now - at < HOUR)
  );
  if (persistent) return [rejectedSignature(forge, persistent, now)];

  if (polled) return [];
  const lastAt = verifiedAt ?? await lastDeliveryAt(store, forge);
  if (lastAt && now - lastAt < LONGEST_SILENCE) return [];
  const { title } = kindNamed(forge);
  const since = lastAt ? `since the one ${ago(lastAt, now)}` : "yet";
  const turnedAway = rejections.toSorted((a, b) => b.at - a.at).slice(0, 1)
    .map(({ status, reason }) => ` The latest request got ${status}: ${reason}.`).join("");
  return [{
    code: "webhooks-silent",
    forge,
    text: `No webhook has come from ${title} ${since}, and postern does not poll it.${turnedAway}`,
    advice: "Send a test delivery from the hook's settings. postern doctor checks the hook.",
  }];
}

async function lastDeliveryAt(store: Store, forge: string): Promise<number | undefined> {
  const filter = { doors: ["webhook"], forges: [forge] };
  const { lines: [line] } = await search(store, filter, { limit: 1, budget: FULL_BUDGET });
  return line?.at;
}
